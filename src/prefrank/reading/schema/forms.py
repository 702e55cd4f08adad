"""The forms in which evidence is laid out, what the user asks for, and the roles that columns get."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.core.methods import Family
from prefrank.core.spelling import columns as spell_columns
from prefrank.reading.formats.table import Table
from prefrank.reading.schema.vocabulary import columns_for, id_beside, squashed

Columns = Mapping[str, str | int | Sequence[str | int] | None]
"""A name or a number from 1 for each role; several where the role takes them; None to switch one off."""
Given = dict[str, list[str]]
Claims = dict[str, list[int]]
Shape = Literal["long", "wide", "places", "matrix"]
DateOrder = Literal["day-first", "month-first", "year-first"]


@dataclass(frozen=True)
class Form:
    """One way of laying evidence out in columns."""

    kind: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        """Every role that it can have."""
        return self.needed + self.optional


_OF_A_GAME = ("user", "weight", "neutral", "time", "cluster", "prompt", "category")
_OF_A_LIST = ("time", "weight", "team", "category", "prompt", "cluster")
_OF_A_MARK = ("time", "category", "cluster")
_OF_A_TASK = ("item", "user", "weight", "category", "prompt", "cluster")
_SCORES = ("score_a", "score_b")
FORMS = (
    Form("comparisons", ("a", "b", "outcome"), (*_SCORES, *_OF_A_GAME)),
    Form("comparisons", ("a", "b", *_SCORES), _OF_A_GAME),
    Form("comparisons", ("a", "b", "wins_a", "wins_b"), ("ties", *_OF_A_GAME)),
    Form("comparisons", ("a", "b", "margin"), _OF_A_GAME),
    Form("comparisons", ("winner", "loser"), ("ties", *_SCORES, *_OF_A_GAME)),
    Form("choices", ("task", "chosen"), _OF_A_TASK),
    Form("ratings", ("user", "item", "rating"), ("prompt", "list", *_OF_A_MARK)),
    Form("ratings", ("prompt", "item", "rating"), ("list", *_OF_A_MARK)),
    Form("ratings", ("list", "item", "rating"), _OF_A_MARK),
    Form("rankings", ("list", "item", "place"), ("user", *_OF_A_LIST)),
    Form("rankings", ("user", "item", "place"), _OF_A_LIST),
    Form("events", ("user", "item"), ("time", "weight", "event", "basket")),
    Form("events", ("basket", "item"), ("time", "weight", "event")),
)
TASK_IN_A_ROW = Form("choices", ("best",), ("worst", *_OF_A_TASK))
_IN_ONE_ROW = TASK_IN_A_ROW, Form("rankings", ("ranking",), ("user", *_OF_A_LIST))
OF_ONE_PERSON = (
    Form("ratings", ("item", "rating"), ("time",)),
    Form("rankings", ("item", "place"), ("time",)),
    Form("events", ("item",), ("time", "weight", "event")),
)
"""A person's own export does not say whose it is."""
FIXTURES = Form("comparisons", ("a", "b"), _OF_A_GAME)
"""Games that have no result yet."""

ROLES = tuple(dict.fromkeys(role for form in FORMS + _IN_ONE_ROW for role in form.roles))
SIDES = ("a", "b", "winner", "loser")
SHARED_ROLES = ("cluster", "category", "time")
"""A column that has one of these roles may have another too, as the user's often does."""
_MAX_COLUMNS = {"cluster": 2, "outcome": 2} | dict.fromkeys(
    (*SIDES, "ties", "list", "task", "rating", "place", "item"), 200
)


class MisreadError(PrefrankError):
    """The columns make up no evidence as they were taken, so other readings are worth trying."""

    def __init__(self, fault: str, remedy: str = "") -> None:
        super().__init__(f"{fault} {remedy}".strip())
        self.fault = fault


@dataclass(frozen=True)
class Request:
    """What the user said about a table, checked. ``prefrank.read`` documents most of it."""

    given: Given = field(default_factory=dict)
    shape: Shape = "long"
    covariates: Sequence[str] = ()
    outcomes: Mapping[str, str] = field(default_factory=dict)
    duplicates: str | None = None
    skip_bad_rows: bool = False
    dates: DateOrder | None = None
    at: object = None
    unlisted: Literal["absent", "last"] | None = None
    family: Family | None = None
    forms: Sequence[Form] = FORMS
    last_resort: Sequence[Form] = ()
    """Forms that are tried only when no other fits."""
    optional: Collection[str] = ()
    keeps_repeated_games: bool = False
    keeps_every_column: bool = False


@dataclass(frozen=True)
class Roles:
    """A table with a row for each piece of evidence, and the columns of each role."""

    form: Form
    table: Table
    columns: Claims
    guessed: frozenset[str] = frozenset()
    rivals: Claims = field(default_factory=dict)
    """The optional roles that were left out because several columns claim them."""
    shape: str = ""
    """What the table was before it was given a row for each entry, such as ballots or a sheet."""
    covariates: dict[str, int] = field(default_factory=dict)
    missing_key: Sequence[int] = ()
    """Columns that would tell repeated rows apart, and were not added to the list that the user named."""

    def name(self, role: str) -> str:
        """Return the name, or else the number, of a role's first column."""
        return self.table.shown(self.columns[role][0])

    def id_column(self, role: str) -> int | None:
        """Return the column of ids that was passed over for this role's column of names, if there is one."""
        if role not in self.guessed or len(self.columns[role]) > 1:
            return None
        return id_beside(self.columns[role][0], self.table.names, role)

    def mention(self, words: Sequence[str], roles: Sequence[str] = ()) -> bool:
        """Whether the header of one of these roles, or else of a needed one, holds one of these words."""
        headers = [self.name(role).lower() for role in roles or self.form.needed if role in self.columns]
        return any(word in header for word in words for header in headers)

    def says_home(self) -> bool:
        """Whether the headers call side a the home side."""
        return self.mention(("home", "heim", "local", "domicile"), ["a"])

    def says_places(self) -> bool:
        """Whether the column of places is called so, and is not a mark of which the lowest is best."""
        return self.shape == "ballots" or (
            not self.shape and bool(columns_for("place", [self.name("place")]))
        )

    def describe(self) -> str:
        """List the roles with their columns."""
        named = [f"{role}={self.table.shown(at)}" for role, found in self.columns.items() for at in found]
        said = self.table.description or ", ".join(named) + ("" if self.table.has_header else "; no header")
        return ", ".join(filter(None, [said, *(f"covariate={name}" for name in self.covariates)]))


def given_roles(columns: Columns | None) -> Given:
    """Check the roles that the user gave, and return the names for each."""
    if columns is not None and not isinstance(columns, Mapping):
        raise PrefrankError('columns must map roles to names, such as {"a": "left", "b": "right"}.')
    given: Given = {}
    for typed, value in (columns or {}).items():
        role = str(typed).strip().lower().replace("-", "_")
        if role not in ROLES:
            raise PrefrankError(f"There is no role {quoted(typed)}. Choose from: {', '.join(ROLES)}.")
        names = value if isinstance(value, list | tuple) else [value]
        given[role] = [str(name).strip() for name in names if name is not None and str(name).strip()]
        if len(given[role]) > _MAX_COLUMNS.get(role, 1):
            raise PrefrankError(
                f"The role {role} is given too many columns. It takes {_MAX_COLUMNS.get(role, 1)}."
            )
    if not forms_with(given, FORMS + _IN_ONE_ROW):
        raise PrefrankError(
            f"The roles {', '.join(role for role in given if given[role])} do not belong to one form of "
            f"evidence. The forms are: {'; '.join(', '.join(form.needed) for form in FORMS)}."
        )
    return given


def forms_with(given: Given | Claims, forms: Sequence[Form] = FORMS) -> list[Form]:
    """Return the forms that have every role that was given a column."""
    used = {role for role, names in given.items() if names}
    return [form for form in forms if used <= set(form.roles)]


def column_named(wanted: str, table: Table) -> int | None:
    """Return the position of the column with this name, in any case, or with this number."""
    for spelling in (str, str.casefold, squashed):
        found = [
            at for at, name in enumerate(table.names) if name and spelling(name) == spelling(wanted) != ""
        ]
        if len(found) > 1:
            raise PrefrankError(f"{table.name} has several columns {quoted(wanted)}. Give the number of one.")
        if found:
            return found[0]
    return int(wanted) - 1 if wanted in map(str, range(1, len(table.names) + 1)) else None


def find_column(wanted: str, table: Table) -> int:
    """Return the position of a column that the user named."""
    if (found := column_named(wanted, table)) is None:
        raise PrefrankError(f"{table.name} has no column {quoted(wanted)}. {listing(table)}")
    return found


def option_for(table: Table, **roles: Sequence[int]) -> str:
    """Spell the option that gives these columns these roles."""
    shown = {role: [table.shown(at) for at in found] for role, found in roles.items()}
    return spell_columns(
        **{role: names[0] if len(names) == 1 else names or None for role, names in shown.items()}
    )


def listing(table: Table) -> str:
    """Name the columns, in a sentence."""
    if not table.has_header:
        return f"It has no header, so its columns are numbered 1 to {len(table.names)}."
    return f"Its columns are {some_of(table.names, most=20)}."
