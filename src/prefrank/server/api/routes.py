"""The routes of ``serve``."""

import json
import re
from collections.abc import Callable, Coroutine
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from prefrank.core.messages import PrefrankError, collected_messages, quoted
from prefrank.server.api.served import Served, Warm
from prefrank.server.guard import as_json

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.personal.lists.request import ListRequest
    from prefrank.server.api.recommender import Recommender

MAX_TOP = 1_000
MAX_ROWS = 10_000
_MAX_COLUMNS = 50
_MAX_SIMILAR = 100
_MAX_RULES = 1_000
_QUICK_ROWS = 300

Level = Annotated[float, Query(gt=0, lt=1, description="The level of the intervals.")]
_LISTS = ("item", "candidates", "exclude", "filter", "max_per")
_OF_UNUSED_FIELDS = re.compile("Not used:|is not used|does not use|fitted without")
_FILTER = "NAME=VALUE or NAME!=VALUE: keep only the items with such features."
_MAX_PER = "NAME=N: at most N items may share a value of this feature."


class _StrictRoute(APIRoute):
    """FastAPI would ignore an unknown parameter, and all but the last of a repeated one."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            known, given = self._repeatable, request.query_params
            for name in given:
                if name not in known:
                    takes = f"It takes {', '.join(known)}." if known else "It takes nothing in the address."
                    raise HTTPException(422, f"This route has no parameter {quoted(name)}. {takes}")
                if not known[name] and len(given.getlist(name)) > 1:
                    raise HTTPException(422, f"Give {quoted(name)} once.")
            return await handle(request)

        return handle_strictly

    @cached_property
    def _repeatable(self) -> dict[str, bool]:
        """Each query parameter, and whether it may be repeated."""
        (operations,) = get_openapi(title="prefrank", version="1", routes=[self])["paths"].values()
        schemas = {
            own["name"]: own["schema"] for each in operations.values() for own in each.get("parameters", ())
        }
        return {
            name: any(option.get("type") == "array" for option in schema.get("anyOf", [schema]))
            for name, schema in schemas.items()
        }


router = APIRouter(route_class=_StrictRoute)


class StrictFields(BaseModel):
    # Any bound on a text makes Pydantic refuse half a character, which no table can hold.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_min_length=0)


class ListFields(StrictFields):
    top: int = Field(10, ge=1, le=MAX_TOP, description=f"How many items, up to {MAX_TOP:,}.")
    candidates: list[str] | None = Field(None, max_length=MAX_ROWS, description="Rank only these items.")
    exclude: list[str] | None = Field(None, max_length=MAX_ROWS, description="Leave these items out.")
    filter: list[str] | None = Field(None, max_length=_MAX_RULES, description=_FILTER)
    max_per: list[str] | None = Field(None, max_length=_MAX_RULES, description=_MAX_PER)

    @classmethod
    def as_parameters(cls) -> dict[str, Any]:
        """Describe the fields for OpenAPI as the parameters of an address."""
        schema = cls.model_json_schema()
        return {
            "parameters": [
                {"name": name, "in": "query", "required": name in schema["required"], "schema": own}
                | {"description": own["description"]}
                for name, own in schema["properties"].items()
            ]
        }

    @classmethod
    def in_address(cls, request: Request) -> Self:
        """FastAPI can do this too, but takes longer over it than a list does."""
        given = request.query_params
        try:
            return cls.model_validate({x: given.getlist(x) if x in _LISTS else given[x] for x in given})
        except ValidationError as error:
            raise RequestValidationError(
                [x | {"loc": ("query", *x["loc"])} for x in error.errors()]
            ) from None

    def request(self) -> "ListRequest":
        from prefrank.personal.lists.request import ListRequest

        return ListRequest(
            **{name: value for name, value in vars(self).items() if name not in ("user", "item", "evidence")}
        )


class PostedFields(ListFields):
    top: int = Field(10, ge=1, le=MAX_TOP, strict=True, description=f"How many items, up to {MAX_TOP:,}.")

    @field_validator("filter", "max_per", mode="before")
    @classmethod
    def _as_texts(cls, rules: object) -> object:
        """As in Python, a rule may also be one text, or an object such as {"brand": 2}."""
        if not isinstance(rules, dict):
            return [rules] if isinstance(rules, str) else rules
        lists = {name: own if isinstance(own, list) else [own] for name, own in rules.items()}
        return [
            f"{name}={'' if value is None else value}" for name in lists for value in lists[name] or [None]
        ]


class PersonalFields(ListFields):
    goal: Literal["like", "next"] = Field(
        "like", description="What the user would rate highest, or will pick up and like."
    )
    include_rated: bool = Field(False, description="Keep the items that the user has rated or taken.")
    why: bool = Field(False, description='Add "because": the user\'s own items that did most for each row.')


class UserQuery(PersonalFields):
    user: str = Field(description="The user's id.")


class Wanted(PostedFields, PersonalFields):
    user: str | None = Field(None, description="A user whose rows in the model are added to the evidence.")
    evidence: list[dict[str, Any]] | None = Field(
        None,
        max_length=MAX_ROWS,
        description='One person\'s rows, such as {"item": "f01", "rating": 4}. An event has no rating.',
    )


class ItemQuery(ListFields):
    item: list[str] = Field(min_length=1, max_length=_MAX_SIMILAR, description="One or more items.")


class WantedSimilar(PostedFields, ItemQuery):
    @field_validator("item", mode="before")
    @classmethod
    def _as_a_list(cls, item: object) -> object:
        return item if isinstance(item, list) else [item]


class Fixtures(StrictFields):
    fixtures: list[dict[str, Any] | list[Any]] = Field(
        min_length=1,
        max_length=MAX_ROWS,
        description='Games such as {"a": "Leeds", "b": "York"}, with any other columns of fixtures.',
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_list(cls, body: object) -> object:
        return {"fixtures": body} if isinstance(body, list) else body


class Season(Fixtures):
    since: str | None = Field(None, description="The date on which the season began.")
    points: list[float] = Field(
        [3, 1, 0], min_length=3, max_length=3, description="For a win, a draw and a loss."
    )
    level: float = Field(0.95, gt=0, lt=1)
    chance_of_top: int | None = Field(None, ge=1)
    chance_of_bottom: int | None = Field(None, ge=1)
    places: bool = Field(False, description="Add the chance of each final place.")
    knockout: bool = Field(False, description="The fixtures are a bracket's first round, in order.")
    draws: Literal["toss", "replay"] = "toss"
    runs: int = Field(10_000, ge=1, le=10_000)
    seed: int | None = Field(None, ge=0)


@router.get("/health")
async def health(request: Request) -> Response:
    """It answers once the model is warm, and needs no key. "stale" says that a newer file cannot be used."""
    served: Served = request.app.state.served
    model = served.current
    return as_json({"status": "ok", "method": model.method, "loaded": model.loaded, "stale": served.is_stale})


@router.get("/recommend", openapi_extra=UserQuery.as_parameters())
async def recommend(request: Request) -> Response:
    """A user's best items, as {"items": [{rank, item, score}]}.

    An unknown user gets the popular list, with "fallback": "popular".
    """
    model, wanted = _recommender(request), UserQuery.in_address(request)
    is_quick = model.is_quick(wanted.user, wanted.goal, None)
    return await _answered(is_quick, lambda: model.recommend(wanted.user, None, wanted.request()))


@router.post("/recommend")
async def recommend_from_evidence(request: Request, wanted: Wanted) -> Response:
    """The same, for a visitor or for a known user with newer rows. Nothing is stored.

    Items that the model does not know are listed as "unknown_items", and "notes" name any unused fields.
    """
    model, rows = _recommender(request), wanted.evidence
    if rows is None and wanted.user is None:
        raise HTTPException(
            422, 'Give a "user", or "evidence", or both. Empty evidence gets the popular list.'
        )
    plain = model.plain_rows(rows) if rows and len(rows) <= _QUICK_ROWS else None

    def answer() -> dict[str, Any]:
        with collected_messages() as messages:
            evidence = model.read_rows(_checked(rows)) if rows and plain is None else plain
            content = model.recommend(wanted.user, evidence, wanted.request())
        notes = [text for text in messages if _OF_UNUSED_FIELDS.search(text)]
        return content | ({"notes": notes} if notes else {})

    is_coded = plain is not None or not rows
    return await _answered(is_coded and model.is_quick(wanted.user, wanted.goal, plain), answer)


@router.get("/similar", openapi_extra=ItemQuery.as_parameters())
def similar(request: Request) -> Response:
    """The items that are most like each of some items, as {"items": [{item, rank, similar, score}]}."""
    wanted = ItemQuery.in_address(request)
    return as_json(_recommender(request).similar(wanted.item, wanted.request()))


@router.post("/similar")
def similar_by_body(request: Request, wanted: WantedSimilar) -> Response:
    """The same, for rules that are too long for an address."""
    return as_json(_recommender(request).similar(wanted.item, wanted.request()))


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
        int | None, Query(ge=1, le=MAX_TOP, description="Add the chance of being among this many best.")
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
    if (labels := request.app.state.served.labels) is not None:
        table = table.with_columns(
            label=pl.Series([labels.get(str(x)) for x in table["item"]], dtype=pl.String)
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
    if model.recommender and request.query_params.keys() == {"a", "b", "user"} and user is not None:
        return _with_tables(model.recommender.compare(a, b, user))
    if model.board is None:
        raise HTTPException(
            422, 'This is a personal model. Give a "user", and no category, advantage or level.'
        )
    if user is not None:
        raise HTTPException(422, 'This is a leaderboard, which is the same for everybody. Leave out "user".')
    if unknown := [item for item in (a, b) if model.board.posterior.items.find([item])[0] < 0]:
        raise HTTPException(404, f"The model has no item {quoted(unknown[0])}. Check its spelling and case.")
    matchup = vars(model.board.compare(a, b, level=level, advantage=advantage, category=category))
    return _with_tables(
        {key: x for key, x in matchup.items() if x is not None or not key.startswith("mean_")}
    )


@router.post("/simulate")
def simulate(request: Request, season: Season) -> Response:
    """How a season or a bracket will end, as {"items": [{item, played, points, expected, ..., first}]}."""
    options = season.model_dump(exclude={"fixtures"})
    return _with_notes(lambda: _board(request).simulate(_checked(season.fixtures), **options))


@router.post("/predict")
def predict(request: Request, games: Fixtures) -> Response:
    """The chances of games to come, as {"items": [{their own columns, win, tie, loss, note}]}.

    A model of choices takes the options of a line-up instead, and gives each its "share".
    """
    model = _current(request).recommender or _board(request)
    return _with_notes(lambda: model.predict(_checked(games.fixtures)))


@router.get("/utilities")
def utilities(request: Request, user: Annotated[str, Query(description="The user's id.")]) -> Response:
    """A user's weights under mixed-logit, as {"items": [{user, term, estimate, se}]}."""
    return _with_tables({"items": _recommender(request).utilities(user)})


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
    if not 0 < len(columns) <= _MAX_COLUMNS:
        raise PrefrankError(f"The rows have {len(columns):,} columns, and may have 1 to {_MAX_COLUMNS}.")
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


def _with_notes(work: Callable[[], pl.DataFrame]) -> Response:
    """Answer with a table, and with what the command would say beside it, apart from what it has read."""
    with collected_messages() as messages:
        table = work()
    notes = [text for text in messages if not text.startswith("Read ")]
    return _with_tables({"items": table} | ({"notes": notes} if notes else {}))


def _with_tables(content: dict[str, Any]) -> Response:
    """Polars writes a table's rows many times faster than Python would."""
    parts = (
        f'"{key}": '
        f"{value.write_json() if isinstance(value, pl.DataFrame) else json.dumps(value, default=str)}"
        for key, value in content.items()
    )
    return Response("{" + ", ".join(parts) + "}", media_type="application/json")
