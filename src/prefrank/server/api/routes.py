"""The routes of ``serve``."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from prefrank.core.messages import PrefrankError, quoted
from prefrank.server.api.served import Served, Warm
from prefrank.server.guard import as_json

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard
    from prefrank.server.api.recommender import Recommender

MOST_TOP = 1_000
MOST_ROWS = 10_000
_MOST_COLUMNS = 50
_MOST_SIMILAR = 100
_QUICK_ROWS = 300

Goal = Literal["like", "next"]
Top = Annotated[int, Query(ge=1, le=MOST_TOP, description=f"How many items, up to {MOST_TOP:,}.")]
Level = Annotated[float, Query(gt=0, lt=1, description="The level of the intervals.")]
_GOALS = "What the user would rate highest, or will pick up and like."

router = APIRouter()


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Wanted(Body):
    evidence: list[dict[str, Any]] | None = Field(
        None,
        max_length=MOST_ROWS,
        description='One person\'s rows, such as {"item": "f01", "rating": 4}. An event has no rating.',
    )
    user: str | None = Field(None, description="A user whose rows in the model are added to the evidence.")
    candidates: list[str] | None = Field(None, max_length=MOST_ROWS, description="Rank only these items.")
    exclude: list[str] | None = Field(None, max_length=MOST_ROWS, description="Leave these items out.")
    top: int = Field(10, ge=1, le=MOST_TOP, strict=True, description=f"How many items, up to {MOST_TOP:,}.")
    goal: Goal = Field("like", description=_GOALS)
    include_rated: bool = Field(False, description="Keep the items that the user has rated or taken.")


class Fixtures(Body):
    fixtures: list[dict[str, Any] | list[Any]] = Field(
        min_length=1,
        max_length=MOST_ROWS,
        description='Games such as {"a": "Leeds", "b": "York"}, with any other columns of fixtures.',
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_list(cls, body: object) -> object:
        return {"fixtures": body} if isinstance(body, list) else body


@router.get("/health")
async def health(request: Request) -> Response:
    """It answers once the model is warm, and needs no key. "stale" says that a newer file cannot be used."""
    served: Served = request.app.state.served
    model = served.current
    return as_json({"status": "ok", "method": model.method, "loaded": model.loaded, "stale": served.is_stale})


@router.get("/recommend")
async def recommend(
    request: Request,
    user: Annotated[str, Query(description="The user's id.")],
    top: Top = 10,
    goal: Annotated[Goal, Query(description=_GOALS)] = "like",
) -> Response:
    """A user's best items, as {"items": [{rank, item, score}]}.

    An unknown user gets the popular list, with "fallback": "popular".
    """
    model = _recommender(request)
    return await _answered(model.is_quick(user, goal), lambda: model.recommend(user, top, goal))


@router.post("/recommend")
async def recommend_from_evidence(request: Request, wanted: Wanted) -> Response:
    """The same, for a visitor or for a known user with newer rows. Nothing is stored.

    Items that the model does not know are passed over, and listed as "unknown_items".
    """
    model, rows = _recommender(request), wanted.evidence
    if rows is None and wanted.user is None:
        raise HTTPException(
            422, 'Give a "user", or "evidence", or both. Empty evidence gets the popular list.'
        )
    is_short = len(rows or ()) <= _QUICK_ROWS
    plain = model.plain_rows(rows) if rows and is_short else None

    def answer() -> dict[str, Any]:
        coded = plain
        if rows and not coded:
            coded = model.plain_rows(rows) or model.any_rows(_checked(rows), wanted.user)
        return model.recommend(
            wanted.user,
            wanted.top,
            wanted.goal,
            coded,
            wanted.candidates,
            wanted.exclude,
            wanted.include_rated,
        )

    return await _answered(
        bool(plain or not rows) and model.is_quick(wanted.user, wanted.goal, plain), answer
    )


@router.get("/similar")
async def similar(
    request: Request,
    item: Annotated[list[str], Query(max_length=_MOST_SIMILAR, description="An item; it may be repeated.")],
    top: Top = 10,
) -> Response:
    """The items that are most like one, as {"items": [{item, rank, similar, score}]}."""
    model = _recommender(request)
    return await _answered(False, lambda: model.similar(item, top))


@router.get("/leaderboard")
def leaderboard(
    request: Request,
    top: Annotated[int | None, Query(ge=1, description="Only the leading items.")] = None,
    scale: Literal["logit", "elo", "share"] = "logit",
    anchor: Annotated[str | None, Query(description="ITEM=VALUE holds one item at a value.")] = None,
    level: Level = 0.95,
    min_games: Annotated[float | None, Query(ge=0, description="Only items with this many games.")] = None,
    active_since: Annotated[str | None, Query(description="Only items that played since this date.")] = None,
    chance_of_top: Annotated[
        int | None, Query(ge=1, le=MOST_TOP, description="Add the chance of being among this many best.")
    ] = None,
) -> Response:
    """The board, as {"items", "effects", "warnings", "reliability", "prior"}."""
    board = _board(request)
    table = board.table(
        scale=scale,
        anchor=None if anchor is None else _anchor(anchor),
        level=level,
        top=top,
        min_games=min_games,
        active_since=active_since,
        chance_of_top=chance_of_top,
    )
    facts = {"warnings": board.warnings, "reliability": board.reliability, "prior": board.prior}
    circles = {"circles": board.circles()} if board.verdict else {}
    return _with_tables({"items": table, "effects": board.effects(level=level)} | facts | circles)


@router.get("/compare")
def compare(
    request: Request,
    a: Annotated[str, Query(description="An item.")],
    b: Annotated[str, Query(description="Another item.")],
    user: Annotated[str | None, Query(description="Whose preference, with a personal model.")] = None,
    category: Annotated[str | None, Query(description="Within one category of a leaderboard.")] = None,
    advantage: Annotated[bool, Query(description="Give a the first side's advantage.")] = False,
    level: Level = 0.95,
) -> Response:
    """The "probability" that a is preferred to b, and why."""
    model = _current(request)
    if model.recommender and user is not None and not (advantage or category):
        return _with_tables(model.recommender.compare(a, b, user))
    if model.board is None:
        raise HTTPException(422, 'This is a personal model. Give a "user", and no category or advantage.')
    if user is not None:
        raise HTTPException(422, 'This is a leaderboard, which is the same for everybody. Leave out "user".')
    if unknown := [item for item in (a, b) if model.board._items.find([item])[0] < 0]:
        raise HTTPException(404, f"The model has no item {quoted(unknown[0])}. Check its spelling and case.")
    return _with_tables(vars(model.board.compare(a, b, level=level, advantage=advantage, category=category)))


@router.post("/predict")
def predict(request: Request, games: Fixtures) -> Response:
    """The chances of games to come, as {"items": [{their own columns, win, tie, loss, note}]}."""
    return _with_tables({"items": _board(request).predict(_checked(games.fixtures))})


async def _answered(is_quick: bool, work: Callable[[], object]) -> Response:
    """A thread would double the cost of a quick answer, and a slow one must not hold up the others."""
    return as_json(work() if is_quick else await run_in_threadpool(work))


def _current(request: Request) -> Warm:
    served: Served = request.app.state.served
    return served.current


def _recommender(request: Request) -> "Recommender":
    if (model := _current(request)).recommender is None:
        raise HTTPException(
            404, f"This is a leaderboard, by {model.method}. Use /leaderboard, /compare or /predict."
        )
    return model.recommender


def _board(request: Request) -> "Leaderboard":
    if (model := _current(request)).board is None:
        raise HTTPException(
            404, f"This is a personal model, by {model.method}. Use /recommend, /similar or /compare."
        )
    return model.board


def _checked(rows: list[Any]) -> list[Any]:
    """Refuse the rows that would make a huge table, or that no table can hold."""
    columns = {key for row in rows for key in (row if isinstance(row, dict) else range(len(row)))}
    if not 0 < len(columns) <= _MOST_COLUMNS:
        raise PrefrankError(f"The rows have {len(columns):,} columns, and may have 1 to {_MOST_COLUMNS}.")
    for at, row in enumerate(rows):
        for cell in (*row, *row.values()) if isinstance(row, dict) else row:
            is_broken = isinstance(cell, str) and cell.encode(errors="replace").decode() != cell
            is_huge = isinstance(cell, int | float) and not abs(cell) < 2**63
            if is_broken or is_huge or isinstance(cell, list | dict):
                raise PrefrankError(f"Row {at} holds {quoted(cell)}, which is no text or ordinary number.")
    return rows


def _anchor(text: str) -> tuple[str, float]:
    item, _, value = text.rpartition("=")
    try:
        return item, float(value)
    except ValueError:
        raise PrefrankError(f"anchor takes ITEM=VALUE with a number, not {quoted(text)}.") from None


def _with_tables(content: dict[str, Any]) -> Response:
    """Polars writes a table's rows many times faster than Python would."""
    parts = (
        f'"{key}": '
        f"{value.write_json() if isinstance(value, pl.DataFrame) else json.dumps(value, default=str)}"
        for key, value in content.items()
    )
    return Response("{" + ", ".join(parts) + "}", media_type="application/json")
