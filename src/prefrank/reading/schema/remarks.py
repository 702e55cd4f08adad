"""Remarks on a recognised table: rows passed over, and columns that could change the answer."""

from itertools import chain, pairwise

from prefrank.core.messages import counted, note, quoted, some_of, warn
from prefrank.core.spelling import columns
from prefrank.reading.formats.table import Table
from prefrank.reading.schema.forms import SIDES, Roles
from prefrank.reading.schema.header import is_numbering
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.vocabulary import (
    RESULT_MARKS,
    SIDE_MARKS,
    columns_for,
    pairs,
    squashed,
)


def remark_on(table: Table, roles: Roles, passed_over: list[int], switched_off: set[str]) -> None:
    """Note and warn. ``passed_over`` are columns that have a use other than a role."""
    layout, sample = roles.layout, Sample.of(table, roles.layout)
    titles = sum(map(any, table.top[: layout.start - layout.has_header]))
    if titles and not table.names_first:
        note(f"Skipped {counted(titles, table.unit)} above the table in {table.name}.")
    if not layout.has_header and is_numbering(table.top[layout.start] if table.top[layout.start :] else []):
        warn(
            f"{table.name} opens with 0, 1, 2, which is read as data. If it is a header, remove or rename it."
        )
    if "place" in roles.guessed and squashed(roles.name("place")) == "order":
        warn(
            '"order" is taken as the result, with 1 as the best. For a running order, pass '
            f"{columns(rating='NAME')}."
        )
    for role, rivals in roles.rivals.items():
        if role not in ("score_a", "score_b", "prompt"):
            names = some_of(map(layout.shown, rivals), len(rivals))
            warn(
                f"Each of {names} could be the {role}, so none is used. Choose with "
                f"{columns(**{role: 'NAME'})}."
            )
    used = {*chain(*roles.columns.values(), *roles.rivals.values()), *passed_over}
    unused = [at for at in range(len(layout.names)) if at not in used]
    if roles.form.kind == "comparisons":
        sides = [found for role, found in roles.columns.items() if role in SIDES]
        _warn_of_team_mates(sample, sides, unused, table.name)
        _warn_of_mirrored_games(sample, roles, table.name)
        if "weight" not in roles.columns and "wins_a" not in roles.columns and "weight" not in switched_off:
            _warn_of_counts(sample, sides, unused, table.name)
    elif roles.form.kind == "ratings" and "weight" not in switched_off:
        for at in set(columns_for("weight", layout.names)).intersection(unused):
            warn(
                f"Each rater counts once, whatever their {quoted(layout.names[at])} says. To count some more "
                "than others, give places with a weight column."
            )


def _warn_of_counts(sample: Sample, sides: list[list[int]], unused: list[int], where: str) -> None:
    layout = sample.layout
    of_one_side = {at for pair in pairs(layout.names, SIDE_MARKS + RESULT_MARKS) for at in pair[:2]}

    def could_count(at: int) -> bool:
        values = sample.numbers(at)
        numbers_the_rows = all(later == earlier + 1 for earlier, later in pairwise(values))
        whole = all(value >= 0 and value % 1 == 0 for value in values)
        return (
            whole
            and len(set(values)) > 1
            and max(values) > 1
            and not numbers_the_rows
            and not sample.holds_times(at)
        )

    counts = [
        at for at in unused if at not in of_one_side and not sample.is_bookkeeping(at) and could_count(at)
    ]
    met = {frozenset(row[at] for at in chain(*sides)) for row in sample.rows}
    if counts and (len(met) < len(sample.rows) or len(unused) == 1):
        warn(
            f"Each row of {where} counts as one game, and "
            f"{some_of(map(layout.shown, counts), len(counts), 3)} is not used. If such a column counts "
            f"games, pass {columns(weight='NAME')}; {columns(weight=None)} says that none does."
        )


def _warn_of_team_mates(sample: Sample, sides: list[list[int]], unused: list[int], where: str) -> None:
    playing = list(chain(*sides))
    players = {cell for at in playing for cell in sample.columns[at]}

    def holds_other_players(at: int) -> bool:
        cells = [row[at] for row in sample.rows if row[at] and row[at] not in (row[side] for side in playing)]
        is_named = not sample.numbers(at) and len(cells) >= 0.9 * len(sample.columns[at])
        return is_named and 2 * sum(cell in players for cell in cells) >= len(cells) > 0

    if mates := [sample.layout.shown(at) for at in unused if holds_other_players(at)]:
        warn(
            f"In {where}, {some_of(mates, len(mates))} also names players, and is not used. For teams, give "
            f"a side's role to each of its columns."
        )


def _warn_of_mirrored_games(sample: Sample, roles: Roles, where: str) -> None:
    """A log of a player and their opponent often has a row for each of the two."""
    if "b" in roles.columns and "opp" in squashed(roles.name("b")):
        a, b, when = roles.columns["a"][0], roles.columns["b"][0], roles.columns.get("time", [])
        games = {(row[a], row[b], *(row[at] for at in when)) for row in sample.rows}
        if 2 * sum((second, first, *rest) in games for first, second, *rest in games) > len(games):
            warn(
                f"{where} seems to list each game once for each side. Every row counts, so the intervals are "
                "too narrow. Keep one row for each game."
            )
