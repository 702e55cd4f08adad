"""Which column plays which role: what the user said, and then what the header suggests."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.reading.cells.outcomes import rows_explained
from prefrank.reading.formats.table import Layout
from prefrank.reading.schema.vocabulary import (
    SCORE_STEMS,
    SIDE_STEMS,
    WIN_STEMS,
    Pair,
    bare,
    columns_for,
    is_id,
    pairs,
    squashed,
)

Columns = Mapping[str, str | int | Sequence[str | int] | None]
"""A name or a number from 1 for each role; several for ``ties``; None or "" to switch a role off."""
Given = dict[str, list[str]]


@dataclass(frozen=True)
class Form:
    """One way of laying evidence out in columns."""

    kind: str
    needed: tuple[str, ...]
    optional: tuple[str, ...]


_OF_A_GAME = ("user", "weight", "neutral", "time", "cluster")
FORMS = (
    Form("comparisons", ("a", "b", "outcome"), _OF_A_GAME),
    Form("comparisons", ("a", "b", "score_a", "score_b"), _OF_A_GAME),
    Form("comparisons", ("a", "b", "wins_a", "wins_b"), ("ties", *_OF_A_GAME)),
    Form("comparisons", ("winner", "loser"), ("ties", *_OF_A_GAME)),
    Form("ratings", ("user", "item", "rating"), ("time",)),
    Form("rankings", ("list", "item", "place"), ("user", "time")),
    Form("rankings", ("user", "item", "place"), ("time",)),
    Form("events", ("user", "item"), ("time", "weight")),
)
ROLES = tuple(dict.fromkeys(role for form in FORMS for role in form.needed + form.optional))
_PAIRED = {("a", "b"): SIDE_STEMS, ("score_a", "score_b"): SCORE_STEMS, ("wins_a", "wins_b"): WIN_STEMS}


class UnrecognisedError(PrefrankError):
    """The columns make up no form of evidence."""


@dataclass(frozen=True)
class Roles:
    """The columns of each role. Only ``ties`` can have more than one."""

    form: Form
    layout: Layout
    columns: dict[str, list[int]]
    guessed: frozenset[str] = frozenset()
    rivals: dict[str, list[int]] = field(default_factory=dict)
    """The optional roles that were left out because several columns claim them."""

    def name(self, role: str) -> str:
        """Return the name, or else the number, of a role's column."""
        return self.layout.shown(self.columns[role][0])

    def id_column(self, role: str) -> int | None:
        """Return the column of ids that was passed over for this role's column of names, if there is one."""
        if role not in self.guessed or is_id(name := self.layout.names[self.columns[role][0]]):
            return None
        names = self.layout.names
        rivals = columns_for(role, names) if role == "item" else []
        twins = (at for at, other in enumerate(names) if bare(other) == bare(name) or at in rivals)
        return next((at for at in twins if is_id(names[at])), None)

    def describe(self) -> str:
        """Spell the roles as ``-c`` takes them."""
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
            raise PrefrankError(
                f"There is no role {quoted(typed)}. Write ROLE=COLUMN, with a role from: {', '.join(ROLES)}."
            )
        names = value if isinstance(value, list | tuple) else [value]
        given[role] = [str(name).strip() for name in names if name is not None and str(name).strip()]
        if len(given[role]) > 1 and role != "ties":
            raise PrefrankError(f"The role {role} is given more than one column. Only ties can have several.")
    if not _forms_with(given):
        raise PrefrankError(
            f"The roles {', '.join(role for role in given if given[role])} do not belong to one form of "
            f"evidence. The forms are: {'; '.join(', '.join(form.needed) for form in FORMS)}."
        )
    return given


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
    raise UnrecognisedError(f"{where} has no column {quoted(wanted)}. {_listing(layout)}")


def assign_roles(layout: Layout, sample: list[list[str]], given: Given, where: str) -> Roles:
    """Settle the form of the evidence and its columns, or say which ``-c`` would."""
    fixed = {role: [find_column(name, layout, where) for name in names] for role, names in given.items()}
    # Any column may also be the cluster, as the user's often is.
    taken = [at for role in fixed if role != "cluster" for at in fixed[role]]
    if len(set(taken)) < len(taken):
        raise PrefrankError(f"{where}: one column is given two roles. Give each role a column of its own.")
    claims = {form: _claims(form, layout, sample, fixed) for form in _forms_with(given)}
    complete = [form for form, found in claims.items() if all(found[role] for role in form.needed)]
    complete = [form for form in complete if form.kind != "events"] or complete
    if not complete:
        raise UnrecognisedError(f"{where}: {_what_is_missing(claims, layout)}")
    form = _choose(complete, claims, layout, sample, where)
    found = claims[form]
    rivals = {role: found[role] for role in found if len(found[role]) > 1 and role != "ties"}
    for role in form.needed:
        if role in rivals:
            options = " or ".join(option_for(role, layout, at) for at in rivals[role])
            raise PrefrankError(f"{where}: more than one column could be {role}. Add {options}.")
    columns = {role: found[role] for role in found if found[role] and role not in rivals}
    return Roles(form, layout, columns, frozenset(columns) - frozenset(given), rivals)


def _forms_with(given: Given) -> list[Form]:
    used = {role for role, names in given.items() if names}
    return [form for form in FORMS if used <= {*form.needed, *form.optional}]


def _claims(
    form: Form, layout: Layout, sample: list[list[str]], fixed: dict[str, list[int]]
) -> dict[str, list[int]]:
    """Return the columns that could play each role of a form."""
    roles = form.needed + form.optional
    found = {role: fixed[role] for role in roles if role in fixed}
    if not layout.has_header:
        return {role: _by_position(form, role, sample, fixed) for role in roles} | found

    def free_names() -> list[str]:
        taken = {at for role in found if role != "cluster" for at in found[role]}
        return ["" if at in taken else name for at, name in enumerate(layout.names)]

    paired = {role for two in _PAIRED for role in two}
    for role in form.needed:
        if role not in found and role not in paired:
            found[role] = _one_of_twins(columns_for(role, free_names()), layout, form)
    for two, stems in _PAIRED.items():
        if two[0] in roles and not all(role in found for role in two):
            options = [pair for pair in pairs(layout.names) if _fits(pair, two, found)]
            known = [pair for pair in options if pair.stem in stems]
            if two == ("a", "b"):
                unknown = [pair for pair in options if pair.stem not in SCORE_STEMS | WIN_STEMS]
                known = _likeliest_sides(known or unknown, layout, sample, found.get("outcome", []))
            if any(role in found for role in two):
                known = _partners(options, two, found)
            found.setdefault(two[0], [pair.first for pair in known])
            found.setdefault(two[1], [pair.second for pair in known])
    for role in form.optional:
        if role not in found:
            found[role] = _one_of_twins(columns_for(role, free_names()), layout, form)
    return {role: found[role] for role in roles}


def _fits(pair: Pair, two: tuple[str, str], found: dict[str, list[int]]) -> bool:
    taken = {at for role in found if role not in two for at in found[role]}
    return not {pair.first, pair.second} & taken


def _partners(options: list[Pair], two: tuple[str, str], found: dict[str, list[int]]) -> list[Pair]:
    """Return the pairs that complete a side which the user gave, either way round."""
    turned = [pair._replace(first=pair.second, second=pair.first) for pair in options]
    return [p for p in options + turned if [p.first] == found.get(two[0]) or [p.second] == found.get(two[1])]


def _likeliest_sides(
    options: list[Pair], layout: Layout, sample: list[list[str]], outcome: list[int]
) -> list[Pair]:
    """Prefer the two columns that the outcomes speak of, and then names to ids."""

    def merit(pair: Pair) -> tuple[int, bool, bool]:
        spoken = {squashed(row[at]) for row in sample for at in outcome}
        own = {*pair.marks, squashed(layout.names[pair.first]), squashed(layout.names[pair.second])}
        named = sum(row[at] in (row[pair.first], row[pair.second]) for row in sample for at in outcome)
        return named, bool(spoken & own), not is_id(layout.names[pair.first])

    best = max(map(merit, options), default=None)
    return [pair for pair in options if merit(pair) == best]


def _one_of_twins(claims: list[int], layout: Layout, form: Form) -> list[int]:
    """Choose the id or the name of one thing. A catalogue repeats titles; a board is read by name."""
    names = [layout.names[at] for at in claims]
    stems = {bare(name) for name in names} - {"title", "name"}
    if len(claims) != 2 or len(stems) > 1 or is_id(names[0]) == is_id(names[1]):
        return claims
    return [at for at, name in zip(claims, names, strict=True) if is_id(name) == (form.kind == "ratings")]


def _by_position(form: Form, role: str, sample: list[list[str]], fixed: dict[str, list[int]]) -> list[int]:
    """Without a header, the columns are ``user, item, rating`` and perhaps seconds since 1970."""
    if form.kind != "ratings" or not sample or len(sample[0]) < 3:
        return []
    at = ("user", "item", "rating", "time").index(role)
    if any(at in found for found in fixed.values()):
        return []
    if role == "time":
        return (
            [at] if all(len(row) == 4 and row[at].isdigit() and len(row[at]) >= 9 for row in sample) else []
        )
    return [at] if role != "rating" or any(looks_numeric(row[at]) for row in sample[:5]) else []


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma."""
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _choose(
    complete: list[Form],
    claims: dict[Form, dict[str, list[int]]],
    layout: Layout,
    sample: list[list[str]],
    where: str,
) -> Form:
    first = complete[0]
    if other := next((form for form in complete if form.kind != first.kind), None):
        options = [
            f"{option_for(form.needed[-1], layout, claims[form][form.needed[-1]][0])} for {form.kind}"
            for form in (first, other)
        ]
        raise PrefrankError(f"{where} could hold {first.kind} or {other.kind}. Add {', or '.join(options)}.")
    if "outcome" in first.needed and len(complete) > 1:
        # A column called result may hold "2-1", beside the scores that say the same.
        a, b, outcome = (claims[first][role][0] for role in first.needed)
        rows = [(row[a], row[b], row[outcome]) for row in sample]
        if 2 * rows_explained(rows, layout.names[a], layout.names[b]) < len(rows):
            return complete[1]
    return first


def _what_is_missing(claims: dict[Form, dict[str, list[int]]], layout: Layout) -> str:
    form = max(claims, key=lambda form: sum(bool(claims[form][r]) for r in form.needed) / len(form.needed))
    found = {role: claims[form][role][0] for role in form.needed if claims[form][role]}
    missing = [role for role in form.needed if role not in found]
    blank = "NAME" if layout.has_header else "NUMBER"
    if not found and len(claims) > 2:
        return (
            f"the columns are not recognised. {_listing(layout)} Add -c user={blank} -c item={blank} "
            f"-c rating={blank} for ratings, -c winner={blank} -c loser={blank} or -c a={blank} -c b={blank} "
            f"-c outcome={blank} for comparisons, -c list={blank} -c item={blank} -c place={blank} for "
            "rankings, or --wide for a sheet of raters by items."
        )
    remedy = "Add " + " ".join(f"-c {role}={blank}" for role in missing)
    if missing == ["outcome"]:
        sides = f"{option_for('winner', layout, found['a'])} {option_for('loser', layout, found['b'])}"
        remedy += f" or, if the first side is always the preferred one, {sides}"
        remedy += ". For a sheet of marks with a column for each rater or item, pass --wide"
    elif list(found) == ["user"]:
        remedy += ", or --wide if each other column is an item"
    return f"no column is recognised as {' or '.join(missing)}. {_listing(layout)} {remedy}."


def option_for(role: str, layout: Layout, position: int) -> str:
    """Spell the ``-c`` that gives a column a role."""
    return f"-c {role}={shlex.quote(layout.shown(position))}"


def _listing(layout: Layout) -> str:
    if not layout.has_header:
        return f"It has no header, so its columns are numbered 1 to {len(layout.names)}."
    return f"Its columns are {some_of(layout.names, len(layout.names), 20)}."
