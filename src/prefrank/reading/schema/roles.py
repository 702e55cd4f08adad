"""The form of the evidence and the role of each column: what the user said, then what the table shows."""

from collections.abc import Sequence
from itertools import chain

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import columns
from prefrank.reading.schema.claims import claims_of
from prefrank.reading.schema.forms import (
    FORMS,
    SHARED_ROLES,
    Claims,
    Form,
    Given,
    Roles,
    UnrecognisedError,
    find_column,
    forms_with,
    option_for,
)
from prefrank.reading.schema.hints import games_without_a_header, what_is_missing
from prefrank.reading.schema.results import share_explained
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.vocabulary import columns_for

_LARGEST_MARK = 100


def assign_roles(sample: Sample, given: Given, where: str, forms: Sequence[Form] = FORMS) -> Roles:
    """Settle the form and its columns, or say which option would."""
    layout = sample.layout
    fixed = {role: [find_column(name, layout, where) for name in names] for role, names in given.items()}
    taken = [at for role in fixed if role not in SHARED_ROLES for at in fixed[role]]
    if len(set(taken)) < len(taken):
        raise PrefrankError(f"{where}: one column is given two roles. Give each role a column of its own.")
    found = {form: claims_of(form, sample, fixed) for form in forms_with(given, forms)}
    claims = {form: claimed for form, (claimed, _) in found.items()}
    complete = [form for form in claims if all(claims[form][role] for role in form.needed)]
    # Every table of ratings or votes also has a user and an item.
    complete = [form for form in complete if form.kind != "events"] or [
        form for form in complete if _only_events(sample, claims[form], given, where)
    ]
    if not complete:
        raise UnrecognisedError(f"{where}: {what_is_missing(claims, sample)}")
    if (
        not layout.has_header
        and forms == FORMS
        and not any(given.values())
        and (doubt := games_without_a_header(sample))
    ):
        raise PrefrankError(f"{where} {doubt}")
    form = _choose(complete, claims, sample, where)
    claimed, several = claims[form], {"ties", *given, *found[form][1]}
    rivals = {role: claimed[role] for role in claimed if len(claimed[role]) > 1 and role not in several}
    for role in form.needed:
        if role in rivals:
            options = " or ".join(option_for(layout, **{role: at}) for at in rivals[role])
            raise PrefrankError(f"{where}: more than one column could be {role}. Add {options}.")
    settled = {role: claimed[role] for role in claimed if claimed[role] and role not in rivals}
    return Roles(
        form,
        layout,
        settled,
        frozenset(settled) - frozenset(given),
        rivals,
        frozenset(r for r in given if not given[r]),
    )


def _only_events(sample: Sample, claimed: Claims, given: Given, where: str) -> bool:
    """Whether a table of users and items has no other column that could hold their verdicts."""
    if given.get("rating") == [] or given.get("weight"):
        return True
    layout, used = sample.layout, set(chain(*claimed.values()))
    unused = [at for at in range(len(layout.names)) if at not in used and not sample.is_bookkeeping(at)]
    if columns_for("outcome", layout.names) and any(
        sample.could_be_rivals(item, at) for item in claimed["item"] for at in unused
    ):
        return False
    marks = [at for at in unused if (x := sample.numbers(at)) and min(x) < max(x) and max(x) <= _LARGEST_MARK]
    if len(marks) == 1 and not (claimed["weight"] or claimed["event"]):
        raise PrefrankError(
            f"{where} could hold ratings or events. Add {option_for(layout, rating=marks[0])} if "
            f"{quoted(layout.shown(marks[0]))} is a mark, with higher as better, or {columns(rating=None)} "
            f"if each row says only that the user took the item."
        )
    return (not marks or bool(claimed["weight"])) and (layout.has_header or not unused or bool(given))


def _choose(complete: list[Form], claims: dict[Form, Claims], sample: Sample, where: str) -> Form:
    first = complete[0]
    if other := next((form for form in complete if form.kind != first.kind), None):
        options = [
            f"{option_for(sample.layout, **{form.needed[-1]: claims[form][form.needed[-1]][0]})} for "
            f"{form.kind}"
            for form in (first, other)
        ]
        raise PrefrankError(f"{where} could hold {first.kind} or {other.kind}. Add {', or '.join(options)}.")
    if "outcome" in first.needed and len(complete) > 1:
        # A column called result may hold anything, beside the scores that say who won.
        a, b, outcome = (claims[first][role][0] for role in first.needed)
        if share_explained(sample, a, b, outcome) < 0.5 or not sample.columns[outcome]:
            return complete[1]
    return first
