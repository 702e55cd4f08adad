"""What to say about a table that is not recognised.

A hint is a promise: an option is offered only if the cells bear it out, and with what it would mean.
"""

from itertools import combinations

from prefrank.core.messages import quoted
from prefrank.core.spelling import columns, option
from prefrank.reading.schema.forms import Claims, Form, listing, option_for
from prefrank.reading.schema.results import share_explained
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.shapes import (
    grids_of_a_form,
    holds_marks,
    look_like_places,
    matrix_columns,
    sheet_columns,
    turned,
)
from prefrank.reading.schema.vocabulary import squashed

_MOST_COMPARED = 40
_STANDINGS = {
    "w",
    "l",
    "d",
    "won",
    "lost",
    "drawn",
    "wins",
    "losses",
    "draws",
    "played",
    "pld",
    "pts",
    "gf",
    "ga",
}


def what_is_missing(claims: dict[Form, Claims], sample: Sample) -> str:
    """Say which roles have no column, and offer the readings that the cells allow."""
    layout = sample.layout
    closest = [form for form in claims if form.kind != "events"] or list(claims)
    if not closest:
        return f"the columns that were named do not fit here. {listing(layout)}"
    form = max(closest, key=lambda form: sum(bool(claims[form][r]) for r in form.needed) / len(form.needed))
    found = {role: claims[form][role] for role in form.needed if claims[form][role]}
    missing = [role for role in form.needed if role not in found]
    problem = (
        f"no column is recognised as {' or '.join(missing)}" if found else "the columns are not recognised"
    )
    if parent := _holder_of_names(sample):
        return (
            f"the keys inside {quoted(parent)} change from row to row, so they are names and not columns. "
            f"Give "
            'each game the same fields, as in {"a": "oak", "b": "elm", "score_a": 3, "score_b": 0}.'
        )
    sides = [found["a"][0], found["b"][0]] if missing == ["outcome"] else _rival_columns(sample)
    if not sides and len(_STANDINGS.intersection(map(squashed, layout.names))) > 2:
        return "these are standings, which do not say who met whom. Give the results of the games themselves."
    if sides and set(sides) <= set(sheet_columns(sample)):
        # Columns called A and B may be two sides with numbers for names, or two items with marks.
        as_games = columns(winner="NAME", loser="NAME"), columns(outcome="NAME")
        by_sheet = _for_a_sheet(sample, {})
        remedy = f"{by_sheet} If the numbers are the names of two sides, add {' or '.join(as_games)}."
    else:
        remedy = _for_games(sample, sides, "a" in found) or _for_a_sheet(sample, found)
    remedy = _for_a_matrix(sample) or remedy
    if not remedy:
        blank = "NAME" if layout.has_header else "NUMBER"
        if found or len(claims) <= 2:
            remedy = f"Add {columns(**dict.fromkeys(missing, blank))}."
        else:
            remedy = (
                f"Add {columns(user=blank, item=blank, rating=blank)} for ratings, "
                f"{columns(winner=blank, loser=blank)} or {columns(a=blank, b=blank, outcome=blank)} for "
                f"comparisons, or {columns(list=blank, item=blank, place=blank)} for rankings."
            )
    return f"{problem}. {listing(layout)} {remedy}"


def games_without_a_header(sample: Sample) -> str:
    """Offer both readings of a bare table whose first two columns hold the same names."""
    width = len(sample.layout.names)
    # Users and items are both often numbered from 1, so beside ratings, shared numbers show nothing.
    numbered = bool(sample.numbers(0) and sample.numbers(1))
    if not sample.could_be_rivals(0, 1) or (numbered and width > 2):
        return ""
    as_users = (
        f"{columns(user='1', item='2', rating='3')} if the first rates the second"
        if width > 2 and sample.numbers(2) and not sample.holds_times(2)
        else f"{columns(user='1', item='2')} if the first is a user who took the second"
    )
    as_games = _for_games(sample, [0, 1], named=False).removesuffix(".")
    return f"has no header, and its first two columns hold the same names. {as_games}; or {as_users}."


def _for_a_matrix(sample: Sample) -> str:
    if matrix_columns(sample) is None:
        return ""
    remedy = f"Its rows and columns name the same items. Add {option('matrix', True)} if a cell is the row's "
    remedy += "result or number of wins against the column"
    if len(sheet_columns(sample)) < len(sample.layout.names) - 1:
        return remedy + "."
    return f"{remedy}, or {option('wide', True)} if it is the mark that the row gave to the column."


def _rival_columns(sample: Sample) -> list[int]:
    """Return the columns that draw on one pool of names."""
    worded = [at for at, cells in enumerate(sample.columns) if cells and not sample.numbers(at)]
    worded = [at for at in worded if not sample.holds_times(at) and not holds_marks(sample.columns[at])]
    linked = (two for two in combinations(worded[:_MOST_COMPARED], 2) if sample.could_be_rivals(*two))
    return sorted({at for two in linked for at in two})


def _for_games(sample: Sample, sides: list[int], named: bool) -> str:
    layout = sample.layout
    if len(sides) > 2:
        return (
            "Several columns hold the same names. If they are the players of two teams, name every one of "
            f"them, as in {columns(winner=['NAME', 'NAME'], loser=['NAME', 'NAME'])}."
        )
    if not sides:
        return ""
    a, b = sides
    others = [at for at in range(len(layout.names)) if at not in sides and not sample.is_bookkeeping(at)]
    others = [at for at in others if sample.columns[at] and not sample.holds_times(at)]
    given = {} if named else {"a": a, "b": b}
    if results := [at for at in others if share_explained(sample, a, b, at, in_words=True) >= 0.9]:
        offers = (
            f"{option_for(layout, **given, outcome=at)} if {_called(sample, at)} says who won"
            for at in results
        )
        return f"Add {', or '.join(offers)}."
    numeric = [at for at in others if len(set(sample.numbers(at))) > 1]
    if len(numeric) == 2:
        return (
            f"Add {option_for(layout, **given, score_a=numeric[0], score_b=numeric[1])} if "
            f"{_called(sample, numeric[0])} is what {_called(sample, a)} scored, and "
            f"{_called(sample, numeric[1])} what {_called(sample, b)} scored."
        )
    spelled = {role: layout.shown(at) for role, at in given.items()}
    blank = "NAME" if layout.has_header else "NUMBER"
    by_outcome = f"{columns(**spelled, outcome=blank)} with the column that says who won"
    first_won = f"{option_for(layout, winner=a, loser=b)} if {_called(sample, a)} always holds the winner"
    if any(len(set(sample.columns[at])) in (2, 3) for at in others):
        # Such a column may be the result, and then the first side is not always the winner.
        by_winner = columns(winner=blank, loser=blank)
        return f"Add {by_outcome}, or {by_winner} if one column always holds the winner."
    return f"Add {first_won}" + (f", or {by_outcome}." if others else ".")


def _for_a_sheet(sample: Sample, found: Claims) -> str:
    marks, names = sheet_columns(sample), sample.layout.names
    marks = [at for grid in grids_of_a_form(sample, marks).values() for at in grid] or marks
    others = [at for at in range(len(names)) if at not in marks and not sample.is_bookkeeping(at)]
    is_long = len(others) > 1 and any(at in others for at in found.get("item", ()))
    if len(marks) < 2 or is_long or not sample.layout.has_header:
        return ""
    as_places = f"{option('places', True)} if each row ranks the columns, with 1 as the best"
    as_marks = f"{option('wide', True)} if each row gives marks to the columns, with higher as better"
    share = look_like_places(sample, marks)
    if marks[0] > 0 and len(sample.rows) > 2 and look_like_places(*turned(sample, marks)) > max(share, 0.7):
        by_row = option_for(sample.layout, item=next(iter(others), 0))
        return f"Add {option('places', True)} {by_row} if each column ranks the rows, with 1 as the best."
    if share >= 0.8 and len(marks) > 2:
        return f"Add {as_places}."
    return f"Add {as_marks}" + (f", or {as_places}." if share >= 0.3 else ".")


def _holder_of_names(sample: Sample) -> str:
    """Return a nested field whose keys are missing from many rows, as names would be."""
    children: dict[str, list[int]] = {}
    for at, name in enumerate(sample.layout.names):
        children.setdefault(name.rpartition(".")[0], []).append(at)
    for parent, found in children.items():
        filled = {sum(bool(row[at]) for at in found) for row in sample.rows}
        if parent and len(found) > 2 and filled == {2}:
            return parent
    return ""


def _called(sample: Sample, at: int) -> str:
    return quoted(sample.layout.shown(at)) if sample.layout.names[at] else f"column {at + 1}"
