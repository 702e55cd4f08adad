"""The routes of a judge."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from prefrank.server.app import page
from prefrank.server.guard import as_json
from prefrank.server.voting.access import BAD_LINK, asker, browser_of, desk_of, holder_of, remember, voter
from prefrank.server.voting.desk import Desk
from prefrank.server.voting.files import kind_of
from prefrank.server.voting.formatting import formatted, may_be_markdown
from prefrank.study.pairs import OUTCOMES, DealtPair
from prefrank.study.store import Judge, Settings

MAX_ID = 2**63 - 1
_ANSWERS = {"a": "a vote for A", "b": "a vote for B", "tie": "a tie", "skipped": "a skip"}
router = APIRouter(tags=["Judges"])


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a pair's id is a number")
    return value


class Skip(BaseModel):
    pair: Annotated[
        int, Field(ge=1, le=MAX_ID, description="The pair's id."), BeforeValidator(_not_a_boolean)
    ]


class Vote(Skip):
    outcome: Literal["a", "b", "tie"] = Field(description="Which entry is better.")


@router.get("/j/{token}")
async def open_link(token: str, request: Request) -> Response:
    """The page of a judge, or of the organiser."""
    holder = holder_of(token, desk_of(request).study)
    if holder is None:
        return page("message.html", 404, title="This link does not work", message=BAD_LINK)
    answer = page("organiser.html" if holder.role == "organiser" else "judge.html")
    return remember(browser_of(request), request, answer) if holder.role == "crowd" else answer


@router.get("/api/pair")
async def next_pair(
    request: Request,
    details: Annotated[bool, Query(description="Add the entries' content and the judge's progress.")] = False,
) -> Response:
    """The pair to judge, as {"pair": id, "a": item, "b": item}. It stays the same until it is answered.

    All three are null when the study is closed, or the judge has seen every pair.
    """
    desk, holder = desk_of(request), asker(request)
    judge, browser = holder, browser_of(request) if holder.role == "crowd" else ""
    if holder.role != "judge":
        judge = await desk.saved(lambda: voter(holder, browser, desk.study, may_be_new=True))
    settings, pair = desk.study.settings(), None
    if not settings.closed:
        pair = desk.dealer.pending(judge) or await desk.saved(lambda: desk.dealer.deal(judge))
    sides = {} if pair is None else {"a": desk.dealer.entries[pair.a], "b": desk.dealer.entries[pair.b]}
    is_blind = settings.blind or desk.dealer.has_prompts
    answer: dict[str, Any] = {"pair": pair and pair.id, "a": None, "b": None}
    answer |= {side: entry.key if is_blind else entry.name for side, entry in sides.items()}
    if details:
        answer["entries"] = {
            side: await _content(desk, entry.id) | {"name": None if is_blind else entry.name}
            for side, entry in sides.items()
        }
        answer |= {"prompt": sides["a"].prompt if sides else ""} | _progress(desk, judge, settings)
    return remember(browser, request, as_json(answer)) if browser else as_json(answer)


@router.post("/api/votes")
async def vote(vote: Vote, request: Request) -> Response:
    """Vote on a pair. The answer comes once the vote is on disk, and a vote sent twice counts once.

    The answer has "counted": false if one of the two entries has been withdrawn meanwhile.
    """
    return await _answer(request, vote.pair, vote.outcome)


@router.post("/api/skips")
async def skip(skip: Skip, request: Request) -> Response:
    """Pass over a pair, which this judge is not shown again."""
    return await _answer(request, skip.pair, "skipped")


@router.delete("/api/votes/{pair}")
async def undo(pair: Annotated[int, Path(ge=1, le=MAX_ID)], request: Request) -> Response:
    """Take back a vote or a skip. The same entries come up again, under a new id."""
    return await _answer(request, pair, "undone")


async def _answer(request: Request, number: int, state: str) -> Response:
    desk, holder = desk_of(request), asker(request)

    def change() -> DealtPair:
        judge = voter(holder, browser_of(request), desk.study)
        if (pair := desk.study.pairs.find(number)) is None:
            raise HTTPException(404, f"There is no pair {number}.")
        if pair.judge != judge.id:
            raise HTTPException(403, f"Pair {number} was dealt to another judge.")
        if pair.state == state:
            return pair
        if desk.study.settings().closed:
            raise HTTPException(409, "The study is closed, so nothing more is recorded.")
        if pair.state == "undone":
            raise HTTPException(409, "The answer on that pair was undone, so it comes up again as a new one.")
        if state == "undone" and pair.state == "pending":
            raise HTTPException(409, "This pair has no vote to undo.")
        if state == "undone":
            desk.study.pairs.undo(pair)
        elif pair.state == "pending":
            desk.study.pairs.answer(pair, state)
            # The next pair shares this vote's sync.
            desk.dealer.deal(judge)
        else:
            raise HTTPException(
                409, f"That pair already has {_ANSWERS[pair.state]} from you. Undo that first."
            )
        desk.refit_soon()
        return pair

    pair = await desk.saved(change)
    is_void = state in OUTCOMES and not desk.dealer.withdrawn.isdisjoint((pair.a, pair.b))
    return as_json({"pair": number, "outcome": state} | ({"counted": False} if is_void else {}))


async def _content(desk: Desk, entry: int) -> dict[str, Any]:
    content, html = desk.study.content(entry), None
    if desk.dealer.has_prompts or may_be_markdown(content["text"]):
        html = await run_in_threadpool(formatted, content["text"], is_an_answer=desk.dealer.has_prompts)
    return content | {
        "html": html,
        "files": [{"url": f"../files/{key}", "kind": kind_of(suffix)} for key, suffix in content["files"]],
    }


def _progress(desk: Desk, judge: Judge, settings: Settings) -> dict[str, Any]:
    return {
        "question": settings.question,
        "closed": bool(settings.closed),
        "judge": judge.name,
        "votes": desk.study.pairs.vote_count(judge.id, desk.dealer.withdrawn),
        "target": desk.dealer.target(judge, settings),
        "undo": desk.study.pairs.last_answered(judge.id, desk.dealer.withdrawn),
    }
