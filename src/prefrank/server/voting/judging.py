"""The routes of a judge."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException

from prefrank.server.app import page
from prefrank.server.guard import as_json
from prefrank.server.voting.access import BAD_LINK, Holder, browser_of, desk_of, holder_of, remember, voter
from prefrank.server.voting.desk import Desk
from prefrank.server.voting.files import kind_of
from prefrank.study.pairs import Pair
from prefrank.study.store import Judge, Settings

LARGEST_ID = 2**63 - 1
router = APIRouter(tags=["Judges"])


def _no_truth(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a pair's id is a number")
    return value


class Skip(BaseModel):
    pair: Annotated[int, Field(ge=1, le=LARGEST_ID, description="The pair's id."), BeforeValidator(_no_truth)]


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
    holder: Holder,
    details: Annotated[bool, Query(description="Add the entries' content and the judge's progress.")] = False,
) -> Response:
    """The pair to judge, as {"pair": id, "a": item, "b": item}. It stays the same until it is answered.

    All three are null when the study is closed, or the judge has seen every pair.
    """
    desk, browser = desk_of(request), browser_of(request) if holder.role == "crowd" else ""

    def deal() -> dict[str, Any]:
        judge, settings = voter(holder, browser, desk.study, may_be_new=True), desk.study.settings()
        pair = None if settings.closed else _current_pair(desk, judge)
        sides = {} if pair is None else {"a": desk.dealer.entries[pair.a], "b": desk.dealer.entries[pair.b]}
        is_blind = settings.blind or desk.dealer.has_prompts
        answer = {"pair": pair and pair.id, "a": None, "b": None}
        found = answer | {side: entry.key if is_blind else entry.name for side, entry in sides.items()}
        if not details:
            return found
        shown = {
            side: _content(desk, entry.id) | {"name": None if is_blind else entry.name}
            for side, entry in sides.items()
        }
        prompt = sides["a"].prompt if sides else ""
        return found | {"entries": shown, "prompt": prompt} | _progress(desk, judge, settings)

    response = as_json(await desk.saved(deal))
    return remember(browser, request, response) if browser else response


@router.post("/api/votes")
async def vote(vote: Vote, request: Request, holder: Holder) -> Response:
    """Vote on a pair. The answer comes once the vote is on disk, and a vote sent twice counts once."""
    return await _answer(request, holder, vote.pair, vote.outcome)


@router.post("/api/skips")
async def skip(skip: Skip, request: Request, holder: Holder) -> Response:
    """Pass over a pair, which this judge is not shown again."""
    return await _answer(request, holder, skip.pair, "skipped")


@router.delete("/api/votes/{pair}")
async def undo(pair: Annotated[int, Path(ge=1, le=LARGEST_ID)], request: Request, holder: Holder) -> Response:
    """Take back a vote or a skip. The same entries come up again, under a new id."""
    return await _answer(request, holder, pair, "undone")


async def _answer(request: Request, holder: Judge, number: int, state: str) -> Response:
    desk = desk_of(request)

    def change() -> None:
        judge = voter(holder, browser_of(request) if holder.role == "crowd" else "", desk.study)
        if (pair := desk.study.pairs.find(number)) is None:
            raise HTTPException(404, f"There is no pair {number}.")
        if pair.judge != judge.id:
            raise HTTPException(403, f"Pair {number} was dealt to another judge.")
        if pair.state == state:
            return
        if desk.study.settings().closed:
            raise HTTPException(409, "The study is closed, so nothing more is recorded.")
        if pair.state == "undone":
            raise HTTPException(
                409, "The answer on this pair was undone. Get the pair again, under its new id."
            )
        if state == "undone" and pair.state == "pending":
            raise HTTPException(409, "This pair has no vote to undo.")
        if state == "undone":
            desk.study.pairs.undo(pair)
        elif pair.state == "pending":
            desk.study.pairs.answer(pair, state)
        else:
            raise HTTPException(409, "This pair already has another answer. Undo that first.")
        desk.refit_soon()

    await desk.saved(change)
    return as_json({"pair": number, "outcome": state})


def _current_pair(desk: Desk, judge: Judge) -> Pair | None:
    for pair in desk.study.pairs.pending(judge.id):
        if desk.dealer.is_fit_for(judge, pair.a, pair.b):
            return pair
    sides = desk.dealer.choose(judge)
    return sides and desk.study.pairs.deal(judge.id, *sides)


def _content(desk: Desk, entry: int) -> dict[str, Any]:
    content = desk.study.content(entry)
    return content | {
        "files": [{"url": f"../files/{key}", "kind": kind_of(suffix)} for key, suffix in content["files"]]
    }


def _progress(desk: Desk, judge: Judge, settings: Settings) -> dict[str, Any]:
    return {
        "question": settings.question,
        "closed": bool(settings.closed),
        "judge": judge.name,
        "votes": desk.study.pairs.vote_count(judge.id),
        "target": desk.dealer.target(judge, settings),
        "undo": desk.study.pairs.last_answered(judge.id),
    }
