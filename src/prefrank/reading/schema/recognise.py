"""The one reading of a table that the user's options, its headers and its cells agree on."""

from collections.abc import Sequence
from dataclasses import replace

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import columns
from prefrank.reading.schema.ballots import ballot_roles, seat_roles
from prefrank.reading.schema.claims import claims_of
from prefrank.reading.schema.derived import with_covariates
from prefrank.reading.schema.forms import (
    FORMS,
    SHARED_ROLES,
    SIDES,
    Claims,
    Form,
    MisreadError,
    Request,
    Roles,
    find_column,
    forms_with,
    listing,
    option_for,
)
from prefrank.reading.schema.keys import missing_key
from prefrank.reading.schema.matrix import matrix_roles
from prefrank.reading.schema.results import shares_in
from prefrank.reading.schema.sample import Sample, claimed
from prefrank.reading.schema.sheets import sheet_roles
from prefrank.reading.schema.tasks import task_roles
from prefrank.reading.schema.vocabulary import columns_for, squashed, word_list

_LARGEST_MARK = 100
_STANDINGS = word_list("w l d won lost drawn wins losses draws played pld pts gf ga")


def fixed_columns(sample: Sample, request: Request) -> Claims:
    """Return the positions of the columns that the user gave roles."""
    fixed = {
        role: [find_column(name, sample.table) for name in names] for role, names in request.given.items()
    }
    taken = claimed(fixed, *SHARED_ROLES)
    if len(set(taken)) < len(taken):
        raise PrefrankError(
            f"{sample.table.name}: one column is given two roles. Give each role a column of its own."
        )
    return fixed


def recognise(sample: Sample, request: Request) -> Roles:
    """Return the roles of a table's columns, or raise ``MisreadError`` if they are in doubt."""
    fixed = fixed_columns(sample, request)
    if request.shape == "matrix":
        if any(fixed.values()):
            raise PrefrankError("A matrix takes no roles: its first column and its header name the items.")
        roles = matrix_roles(sample)
    elif request.shape != "long":
        roles = sheet_roles(sample, fixed, places=request.shape == "places")
    else:
        roles = _of_a_long_table(sample, fixed, request)
    return with_covariates(roles, sample, request)


def _of_a_long_table(sample: Sample, fixed: Claims, request: Request) -> Roles:
    may_unfold = request.forms == FORMS
    if may_unfold and not fixed.keys() & SIDES and (roles := seat_roles(sample, fixed)):
        return roles
    if may_unfold and (roles := task_roles(sample, fixed, request)):
        return roles
    says_ballots = "ranking" in fixed or len(fixed.get("item", ())) > 1
    if says_ballots and not fixed.get("best") and (roles := ballot_roles(sample, fixed)):
        return roles
    try:
        return _assigned(sample, fixed, request, request.forms)
    except MisreadError as doubt:
        suits_ballots = may_unfold and fixed.keys() <= {"user", "weight", "category"}
        if suits_ballots and (roles := ballot_roles(sample, fixed)):
            return roles
        try:
            return _assigned(sample, fixed, request, request.last_resort)
        except MisreadError:
            raise doubt from None


def _assigned(sample: Sample, fixed: Claims, request: Request, forms: Sequence[Form]) -> Roles:
    table = sample.table
    found = {form: claims_of(form, sample, fixed, request) for form in forms_with(fixed, forms)}
    claims = {form: own for form, (own, _) in found.items()}
    complete = [form for form in claims if all(claims[form][role] for role in form.needed)]
    # Every table of ratings or votes also has a user and an item.
    complete = [form for form in complete if form.kind != "events"] or [
        form for form in complete if _only_events(sample, claims[form], fixed)
    ]
    if not complete:
        raise _unrecognised(sample, claims, request)
    # Users and items are both often numbered from 1, so beside ratings, shared numbers show nothing.
    is_bare = not table.has_header and forms == FORMS and not any(fixed.values())
    if (
        is_bare
        and sample.are_rivals(0, 1)
        and not (sample[0].numbers and sample[1].numbers and len(sample) > 2)
    ):
        raise MisreadError(f"{table.name} has no header, and its first two columns hold the same names.")
    form = _chosen(complete, claims, sample, request)
    own, several = found[form]
    rivals = {role: own[role] for role in own if len(own[role]) > 1 and role not in several}
    for role in (role for role in form.needed if role in rivals):
        options = " or ".join(option_for(table, **{role: [at]}) for at in rivals[role])
        raise MisreadError(f"{table.name}: more than one column could be {role}.", f"Add {options}.")
    settled = {role: own[role] for role in own if own[role] and role not in rivals}
    roles = Roles(form, table, settled, frozenset(settled) - frozenset(fixed), rivals)
    return _with_whole_key(roles, sample, fixed) if forms == FORMS and not request.duplicates else roles


def _with_whole_key(roles: Roles, sample: Sample, fixed: Claims) -> Roles:
    """Rows that differ in a season or a criterion are not repeats, so that column joins the list's key."""
    found = roles.columns
    if roles.form.kind not in ("ratings", "rankings"):
        return roles
    owner = [at for role in ("list", "user", "prompt", "category") for at in found.get(role, ())]
    times = found.get("time", []) if "list" in found else []
    free = sample.others(*claimed(found)) + times
    if not (key := missing_key(sample, owner, found, free)) or "list" in fixed:
        return replace(roles, missing_key=key)
    lists = sorted([*found.get("list", ()), *key])
    return replace(roles, columns=found | {"list": lists}, guessed=roles.guessed - {"list"})


def _only_events(sample: Sample, own: Claims, fixed: Claims) -> bool:
    """Whether a table of users and items has no other column that could hold their verdicts."""
    if fixed.get("rating") == [] or fixed.get("weight"):
        return True
    unused = [at for at in sample.others(*claimed(own)) if not sample.is_bookkeeping(at)]
    if columns_for("outcome", sample.names) and any(
        sample.are_rivals(x, at) for x in own["item"] for at in unused
    ):
        return False
    marks = [at for at in unused if (x := sample[at].numbers) and min(x) < max(x) <= _LARGEST_MARK]
    return (not marks or bool(own["weight"])) and (sample.table.has_header or not unused or bool(fixed))


def _chosen(complete: list[Form], claims: dict[Form, Claims], sample: Sample, request: Request) -> Form:
    if complete[-1].kind == "rankings" and complete[-1].needed[0] == "list":
        # The points that a race gives follow from its places.
        complete = [form for form in complete if form.kind != "ratings"]
    first, table = complete[0], sample.table
    other = next((form for form in complete if form.kind != first.kind), None)
    if other and first.kind != "choices":
        last = [{form.needed[-1]: claims[form][form.needed[-1]][:1]} for form in (first, other)]
        options = " or ".join(option_for(table, **each) for each in last)
        raise MisreadError(f"{table.name} could hold {first.kind} or {other.kind}.", f"Add {options}.")
    if "outcome" in first.needed and len(complete) > 1:
        # A column called result may hold anything, beside the scores that say who won.
        a, b, outcome = (claims[first][role][0] for role in first.needed)
        if shares_in(sample, a, b, outcome, request.outcomes)[1] < 0.5 or not sample[outcome].values:
            return complete[1]
    return first


def _unrecognised(sample: Sample, claims: dict[Form, Claims], request: Request) -> PrefrankError:
    table, parents = sample.table, [name.rpartition(".")[0] for name in sample.names]
    for parent in filter(None, dict.fromkeys(parents)):
        children = [at for at, own in enumerate(parents) if own == parent]
        if len(children) > 2 and {sum(map(bool, row)) for row in sample.rows(*children)} == {2}:
            return PrefrankError(
                f"{table.name}: the keys inside {quoted(parent)} change from row to row, so they are names "
                'and not columns. Give each game the same fields, as in {"a": "oak", "b": "elm", '
                '"score_a": 3, "score_b": 0}.'
            )
    standings = [
        at for at in sample.others() if squashed(sample.names[at]) in _STANDINGS and sample[at].numbers
    ]
    if len(standings) > 3:
        return PrefrankError(
            f"{table.name} holds standings, which do not say who met whom. Give the games themselves."
        )
    blank = "NAME" if table.has_header else "NUMBER"
    unsuited = {"personal": "comparisons", "leaderboard": "events"}.get(request.family or "")
    missing = {form: [role for role in form.needed if not claims[form][role]] for form in claims}
    forms = [form for form in claims if missing[form] and form.kind != unsuited]
    forms.sort(key=lambda form: (len(missing[form]) / len(form.needed), form.kind == "choices"))
    remedies: dict[str, str] = {}
    for form in forms:
        remedies.setdefault(form.kind, f"{columns(**dict.fromkeys(missing[form], blank))} for {form.kind}")
    options = ", or ".join(list(remedies.values())[:3])
    remedy = f"Add {options}." if options else "The columns that were named do not fit it."
    return MisreadError(
        f"{table.name}: its columns do not show for sure what it holds. {listing(table)}", remedy
    )
