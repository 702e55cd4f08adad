"""The routes of the organiser."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from prefrank.collecting.advice import with_the_judges
from prefrank.collecting.setup import check_shown
from prefrank.core.messages import counted, quoted, some_of
from prefrank.reading.builders.entries import entry_with
from prefrank.server.guard import as_json
from prefrank.server.voting.access import desk_of, only_the_organiser
from prefrank.server.voting.desk import Desk
from prefrank.server.voting.judging import MAX_ID
from prefrank.study.file import snapshot
from prefrank.study.store import ROLES, Judge, Study
from prefrank.study.votes import skips_by_item

_MAX_VISITORS_LISTED = 200
JudgeId = Annotated[int, Path(ge=1, le=MAX_ID)]

router = APIRouter(prefix="/api", tags=["The organiser"], dependencies=[Depends(only_the_organiser)])


class StrictBody(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Closing(StrictBody):
    closed: bool = Field(description="Close the study, or open it again.")


class NewJudges(StrictBody):
    names: list[str] = Field(max_length=1_000, description="A name for each.")


class JudgeMarks(StrictBody):
    revoked: bool | None = Field(None, description="Their link stops working. Their votes stay.")
    excluded: bool | None = Field(None, description="Their votes do not count.")


class Upload(StrictBody):
    name: str = Field(description="Its ending says what kind of file it is.")
    content: Base64Bytes


class NewEntry(StrictBody):
    name: str
    prompt: str = ""
    text: str = ""
    link: str = ""
    authors: str = Field("", description="The judges who must not be shown it, separated by |.")
    files: list[Upload] = Field([], max_length=20, description="Each has a name, and its content in base64.")


class Withdrawal(StrictBody):
    name: str = Field(description="An entry, or a model with all its answers.")
    withdrawn: bool = Field(description="False brings it back, with its votes.")


@router.get("/study")
async def overview(request: Request) -> Response:
    """The board, its reliability, whether to go on, and each judge's link, progress and flag."""
    desk = desk_of(request)
    total, tallies, skips_of = await run_in_threadpool(_tallies, desk)
    settings, found = desk.study.settings(), desk.findings or {}
    everybody = desk.study.judges()
    visitors = [judge for judge in everybody if judge.role == "visitor" and any(tallies.get(judge.id, ()))]
    visitors.sort(key=lambda judge: -tallies[judge.id][0])
    listed = [judge for judge in everybody if judge.role != "visitor"] + visitors[:_MAX_VISITORS_LISTED]
    listed.sort(key=lambda judge: ROLES.index(judge.role))
    withdrawn = {entry.name: bool(entry.withdrawn) for entry in desk.dealer.entries.values()}

    def row(judge: Judge) -> dict[str, Any]:
        votes, skips = tallies.get(judge.id, (0, 0))
        conduct = found.get("judges", {}).get(judge.name, {})
        return judge._asdict() | {
            "token": judge.token if judge.has_link else None,
            "revoked": bool(judge.revoked),
            "excluded": bool(judge.excluded),
            "visitors": len(visitors) if judge.role == "crowd" else None,
            "votes": votes,
            "skips": skips,
            "target": desk.dealer.target(judge, settings),
            "agreement": conduct.get("agreement"),
            "flag": conduct.get("note", ""),
        }

    ranked = {line["item"] for line in found.get("board", ())}
    skipped = {name: count for name, count in skips_of.items() if count and name not in ranked}
    notes = {name: "no vote yet" for name in skips_of if name not in ranked and ranked}
    notes |= {name: f"no vote, and skipped {counted(count, 'time')}" for name, count in skipped.items()}
    judges, said = list(map(row, listed)), found.get("advice")
    if settings.closed:
        said = {"verdict": "The study is closed", "reason": "It takes no more votes. The board is below."}
    elif total and not ranked and desk.is_stale:
        said = {"verdict": "Fitting the board…", "reason": ""}
    elif total and not ranked:
        said = {"verdict": "No votes count", "reason": "All are on withdrawn entries or by excluded judges."}
    elif said:
        said = with_the_judges(said, judges)
        if skipped:
            said["reason"] += f" Judges only skip {some_of(skipped, len(skipped))}: can they see it?"
    return as_json(
        {key: found.get(key) for key in ("reliability", "board", "left_out")}
        | {
            "title": desk.path.stem,
            "question": settings.question,
            "closed": bool(settings.closed),
            "refitting": desk.is_stale,
            "address": desk.public_address,
            "prompts": desk.dealer.has_prompts,
            "votes": total,
            "entries": [
                {"item": name, "withdrawn": mark, "note": notes.get(name, "")}
                for name, mark in withdrawn.items()
            ],
            "judges": judges,
            "advice": said,
        }
    )


@router.patch("/study")
async def close_study(closing: Closing, request: Request) -> Response:
    """Stop taking votes, or start again."""
    return await _changed(request, lambda study: study.configure(closed=closing.closed))


@router.post("/judges")
async def add_judges(judges: NewJudges, request: Request) -> Response:
    """Give further judges a link each."""

    def change(study: Study) -> dict[str, list[str]]:
        if not judges.names:
            raise HTTPException(422, "Give at least one name.")
        if not (added := study.add_judges(judges.names)):
            raise HTTPException(409, f"There is already a judge {quoted(judges.names[0])}.")
        return {"added": added}

    return await _changed(request, change)


@router.patch("/judges/{judge}")
async def mark_judge(judge: JudgeId, marks: JudgeMarks, request: Request) -> Response:
    """Revoke a judge's link, or exclude their votes. Either can be taken back."""

    def change(study: Study) -> None:
        if _judge(study, judge).role == "organiser":
            raise HTTPException(409, "The organiser's link cannot be revoked, only replaced by a new one.")
        for mark in ("revoked", "excluded"):
            if (value := getattr(marks, mark)) is not None:
                study.mark_judge(judge, mark, value)

    return await _changed(request, change)


@router.post("/judges/{judge}/link")
async def renew_link(judge: JudgeId, request: Request) -> Response:
    """Replace a link. The old one stops working, and the judge keeps their votes."""

    def change(study: Study) -> dict[str, str]:
        if not _judge(study, judge).has_link:
            raise HTTPException(409, "This judge has no link of their own. Visitors share the crowd's.")
        study.renew_link(judge)
        return {"token": _judge(study, judge).token}

    return await _changed(request, change)


@router.get("/prompts")
async def list_prompts(request: Request) -> Response:
    """The prompts that have answers."""
    prompts = dict.fromkeys(entry.prompt for entry in desk_of(request).dealer.entries.values())
    return as_json({"prompts": list(filter(None, prompts))})


@router.post("/entries")
async def add_entry(new: NewEntry, request: Request) -> Response:
    """Add an entry. The answer says how many "rivals" it can be paired with.

    A prompt that differs from a known one only in capitals or spaces is taken as that one.
    """
    files: list[Any] = [(file.name, file.content) for file in new.files]
    given = await run_in_threadpool(entry_with, files, **new.model_dump(exclude={"files"}))

    def change(study: Study) -> dict[str, object]:
        known = study.entries()
        words = given.prompt.casefold().split()
        alike = [old.prompt for old in known if old.prompt.casefold().split() == words]
        entry = replace(given, prompt=alike[0]) if alike and given.prompt not in alike else given
        rivals = [old for old in known if old.prompt == entry.prompt]
        if any(old.name == entry.name for old in rivals):
            if entry.prompt:
                raise HTTPException(409, f"{quoted(entry.name)} has already answered this prompt.")
            raise HTTPException(
                409, f"{quoted(entry.name)} is already an entry. Give the new one another name."
            )
        check_shown([entry], study.settings())
        study.add_entries([entry])
        return {"name": entry.name, "rivals": sum(not old.withdrawn for old in rivals)}

    return await _changed(request, change)


@router.patch("/entries")
async def withdraw_entry(withdrawal: Withdrawal, request: Request) -> Response:
    """Withdraw an entry. It is dealt no more, and the votes on it do not count."""

    def change(study: Study) -> None:
        if not study.withdraw(withdrawal.name, withdrawal.withdrawn):
            raise HTTPException(404, f"There is no entry {quoted(withdrawal.name)}.")

    return await _changed(request, change)


@router.get("/votes.csv")
async def download_votes(request: Request) -> Response:
    """The votes that count, with the columns judge, a, b, outcome, time, and prompt if there are prompts."""
    return await _download(request, "votes_file", "votes.csv", "text/csv")


@router.get("/report.html")
async def download_report(request: Request) -> Response:
    """The leaderboard as one page to share."""
    return await _download(request, "report", "report.html", "text/html")


async def _download(request: Request, function: str, name: str, media_type: str) -> Response:
    try:
        content = await desk_of(request).analyst.ask(function)
    except OSError as error:
        raise HTTPException(503, f"{error} Try again.") from error
    return Response(content, 200, {"content-disposition": f'attachment; filename="{name}"'}, media_type)


async def _changed(request: Request, change: Callable[[Study], object]) -> Response:
    desk = desk_of(request)

    def with_the_dealer() -> object:
        answer = change(desk.study)
        desk.dealer.reload()
        desk.refit_soon()
        return answer

    return as_json(await desk.saved(with_the_dealer) or {})


def _judge(study: Study, number: int) -> Judge:
    if (judge := study.judge("id", number)) is None:
        raise HTTPException(404, f"There is no judge {number}.")
    return judge


def _tallies(desk: Desk) -> tuple[int, dict[int, tuple[int, int]], Counter[str]]:
    """Count all votes, each judge's, and each item's skips. It is slow, so it has its own connection."""
    with snapshot(desk.path) as database:
        study = Study(database)
        return study.pairs.total_votes(), study.pairs.tallies(desk.dealer.withdrawn), skips_by_item(study)
