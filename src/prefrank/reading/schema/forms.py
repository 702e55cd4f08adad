"""The forms in which evidence is laid out, and the roles that the user gives to columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.core.spelling import columns as spell_columns
from prefrank.reading.formats.table import Layout
from prefrank.reading.schema.id_columns import id_beside
from prefrank.reading.schema.vocabulary import columns_for, squashed

Columns = Mapping[str, str | int | Sequence[str | int] | None]
"""A name or a number from 1 for each role; several for a team, ties or clusters; None to switch one off."""
Given = dict[str, list[str]]
Claims = dict[str, list[int]]


@dataclass(frozen=True)
class Form:
    """One way of laying evidence out in columns."""

    kind: str
    needed: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def roles(self) -> tuple[str, ...]:
        """Every role that it can have."""
        return self.needed + self.optional


_OF_A_GAME = ("user", "weight", "neutral", "time", "cluster", "prompt", "category")
_OF_A_LIST = ("time", "weight", "team", "category", "prompt", "cluster")
_OF_A_MARK = ("time", "category", "cluster")
_SCORES = ("score_a", "score_b")
FORMS = (
    Form("comparisons", ("a", "b", "outcome"), (*_SCORES, *_OF_A_GAME)),
    Form("comparisons", ("a", "b", *_SCORES), _OF_A_GAME),
    Form("comparisons", ("a", "b", "wins_a", "wins_b"), ("ties", *_OF_A_GAME)),
    Form("comparisons", ("winner", "loser"), ("ties", *_SCORES, *_OF_A_GAME)),
    Form("ratings", ("user", "item", "rating"), ("prompt", "list", *_OF_A_MARK)),
    Form("ratings", ("prompt", "item", "rating"), ("list", *_OF_A_MARK)),
    Form("ratings", ("list", "item", "rating"), _OF_A_MARK),
    Form("rankings", ("list", "item", "place"), ("user", *_OF_A_LIST)),
    Form("rankings", ("user", "item", "place"), _OF_A_LIST),
    Form("choices", ("task", "chosen"), ("item", "user", "weight", "category", "prompt", "cluster")),
    Form("events", ("user", "item"), ("time", "weight", "event", "basket")),
    Form("events", ("basket", "item"), ("time", "weight", "event")),
)
OF_ONE_PERSON = (
    Form("ratings", ("item", "rating"), ("time",)),
    Form("rankings", ("item", "place"), ("time",)),
    Form("events", ("item",), ("time", "weight", "event")),
)
"""A person's own export does not say whose it is."""
FIXTURES = Form("comparisons", ("a", "b"), _OF_A_GAME)
"""Games that have no result yet."""

ROLES = tuple(dict.fromkeys(role for form in FORMS for role in form.roles))
SIDES = ("a", "b", "winner", "loser")
SHARED_ROLES = ("cluster", "category")
"""A column that has one of these roles may have another too, as the user's often does."""
_MOST_COLUMNS = {"ties": 100, "cluster": 2, "list": 9, "task": 9} | dict.fromkeys(SIDES, 100)


class UnrecognisedError(PrefrankError):
    """The columns make up no form of evidence."""


@dataclass(frozen=True)
class Roles:
    """The columns of each role."""

    form: Form
    layout: Layout
    columns: Claims
    guessed: frozenset[str] = frozenset()
    rivals: Claims = field(default_factory=dict)
    """The optional roles that were left out because several columns claim them."""
    switched_off: frozenset[str] = frozenset()
    shape: str = ""
    """What the table was before it was given a row for each entry: ballots, a sheet or PrefLib's orders."""

    def name(self, role: str) -> str:
        """Return the name, or else the number, of a role's first column."""
        return self.layout.shown(self.columns[role][0])

    def id_column(self, role: str) -> int | None:
        """Return the column of ids that was passed over for this role's column of names, if there is one."""
        if role not in self.guessed or len(self.columns[role]) > 1:
            return None
        return id_beside(self.columns[role][0], self.layout.names, role)

    def mention(self, *words: str) -> bool:
        """Whether the header of a side or of the result holds one of these words."""
        roles = ("a", "winner", "outcome")
        headers = " ".join(self.name(role).lower() for role in roles if self.columns.get(role))
        return any(word in headers for word in words)

    def says_home(self) -> bool:
        """Whether the headers call side a the home side."""
        return "home" in self.name("a").lower()

    def says_places(self) -> bool:
        """Whether the column of places is called so, and is not a mark of which the lowest is best."""
        return self.shape != "sheet" and bool(columns_for("place", [self.name("place")]))

    def says_ballots(self) -> bool:
        """Whether the lists are ballots."""
        return self.shape == "ballots" or self._headers_have("ballot", "vote", "candidate", "choice")

    def says_races(self) -> bool:
        """Whether the lists are races or games."""
        return self._headers_have("race", "heat", "game", "match", "round", "driver", "player", "team")

    def _headers_have(self, *words: str) -> bool:
        return any(word in self.name(role).lower() for role in self.form.needed for word in words)

    def describe(self) -> str:
        """List the roles with their columns."""
        named = (f"{role}={self.layout.shown(at)}" for role, found in self.columns.items() for at in found)
        return ", ".join(named) + ("" if self.layout.has_header else "; no header")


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
        if len(given[role]) > _MOST_COLUMNS.get(role, 1):
            raise PrefrankError(
                f"The role {role} is given too many columns. Only ties and the members of a side can have "
                "several, and cluster two."
            )
    if not forms_with(given):
        raise PrefrankError(
            f"The roles {', '.join(role for role in given if given[role])} do not belong to one form of "
            f"evidence. The forms are: {'; '.join(', '.join(form.needed) for form in FORMS)}."
        )
    return given


def forms_with(given: Given, forms: Sequence[Form] = FORMS) -> list[Form]:
    """Return the forms that have every role that was given a column."""
    used = {role for role, names in given.items() if names}
    return [form for form in forms if used <= set(form.roles)]


def find_column(wanted: str, layout: Layout, where: str) -> int:
    """Return the position of the column with this name, in any case, or with this number."""
    names = layout.names
    for spelling in (str, str.casefold, squashed):
        found = [at for at, name in enumerate(names) if name and spelling(name) == spelling(wanted) != ""]
        if len(found) > 1:
            raise PrefrankError(f"{where} has several columns {quoted(wanted)}. Give the number of one.")
        if found:
            return found[0]
    if wanted in map(str, range(1, len(names) + 1)):
        return int(wanted) - 1
    raise UnrecognisedError(f"{where} has no column {quoted(wanted)}. {listing(layout)}")


def option_for(layout: Layout, **roles: int | list[int]) -> str:
    """Spell the option that gives these columns these roles."""
    return spell_columns(
        **{
            role: [layout.shown(each) for each in at] if isinstance(at, list) else layout.shown(at)
            for role, at in roles.items()
        }
    )


def listing(layout: Layout) -> str:
    """Name the columns, in a sentence."""
    if not layout.has_header:
        return f"It has no header, so its columns are numbered 1 to {len(layout.names)}."
    return f"Its columns are {some_of(layout.names, len(layout.names), 20)}."
