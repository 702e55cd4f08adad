"""A win matrix or a crosstable as a table of games. The row is side a, or the winner."""

import re

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.reading.formats.table import Block, Table, as_text, blocks_of
from prefrank.reading.schema.forms import Roles, forms_with
from prefrank.reading.schema.numbers import EITHER_MARK, Numbers
from prefrank.reading.schema.results import score_of
from prefrank.reading.schema.sample import MISSING_WORDS, Sample, number
from prefrank.reading.schema.vocabulary import SUMMARIES, squashed

_NO_GAME = (*MISSING_WORDS, "x", "xx", "xxx", "*", "**", "—", "–", "×", ".", "·")
_POINTS = {"1": 1.0, "+": 1.0, "w": 1.0, "0": 0.0, "l": 0.0, "½": 0.5, "1/2": 0.5, "=": 0.5, "d": 0.5}


def matrix_columns(sample: Sample) -> tuple[int, list[int]] | None:
    """Return the column that names the rows of a square table, and the columns of their opponents.

    A chess crosstable numbers its opponents, in the order of the rows.
    """
    names = sample.names
    numbered = [at for at, name in enumerate(names) if name.isdecimal()]
    counts_up = [int(names[at]) for at in numbered] == list(range(1, len(numbered) + 1))
    for key in range(min(len(names), 4)):
        labels = {cell for cell in sample[key].values if squashed(cell) not in SUMMARIES}
        if len(labels) > 1 and len(labels & set(names)) >= 0.8 * len(labels):
            others = [at for at, name in enumerate(names) if at > key and name in labels]
            if others and not (counts_up and key + 1 < others[0]):
                return key, list(range(others[0], len(names)))
        if counts_up and len(labels) == len(numbered) > 2 and key < numbered[0] and not sample[key].numbers:
            rows = [row[1:] for row in sample.rows(key, *numbered) if row[0] in labels]
            if not any(re.search(r"[1-9½]", row[nth]) for nth, row in enumerate(rows[: len(numbered)])):
                return key, numbered
    return None


def matrix_roles(sample: Sample) -> Roles:
    """Cells hold the row's wins or points against the column, or the score of their game."""
    sheet, name = sample.table, sample.table.name
    if (found := matrix_columns(sample)) is None:
        raise PrefrankError(
            f"{name} is not a matrix: its first column and its header must name the same items."
        )
    whole = sheet.head([found[0], *found[1]])
    cells, faults = _cells(name, whole, [sheet.names[at] for at in found[1]]), list(whole.faults)
    distinct = cells["cell"].unique().to_list()
    if scores := {cell: score for cell in distinct if (score := score_of(cell))}:
        games = _of_scores(name, cells, scores)
    else:
        values, _, either = Numbers.of(cells["cell"]).parsed()
        doubtful = set(cells["cell"].filter(either))
        points = {cell: value for cell in set(distinct) - doubtful if (value := _points(cell)) is not None}
        points |= dict(cells.select("cell", value=values).filter(np.isfinite(values)).rows())
        unread = cells.filter(~pl.col("cell").is_in(list(points))).select("place", "cell").rows()
        for place, cell in unread:
            fault = EITHER_MARK if cell in doubtful else "is not a number of wins or a score"
            faults.append((place, f"{quoted(cell)} {fault}"))
        games = _of_points(name, cells, points)
    blocks = blocks_of(Block(games.get_columns()[1:], games["place"].to_numpy(), faults))
    unused = [sheet.shown(at) for at in sheet.unused([found[0], *found[1]])]
    table = Table(name, games.columns[1:], blocks, sheet.unit, description="a matrix", left_behind=unused)
    claims = {role: [at] for at, role in enumerate(table.names)}
    return Roles(forms_with(claims)[0], table, claims, shape="matrix")


def _cells(name: str, whole: Block, headers: list[str]) -> pl.DataFrame:
    """Return ``place, a, b, cell`` for each cell off the diagonal that is filled."""
    text = {str(at): as_text(cells).str.strip_chars() for at, cells in enumerate(whole.columns)}
    rows = pl.DataFrame(text | {"place": pl.Series(whole.places)})
    rows = rows.filter(pl.col("0") != "", ~pl.col("0").str.to_lowercase().is_in(SUMMARIES))
    labels = rows["0"].to_list()
    if len(known := set(labels)) < len(labels):
        raise PrefrankError(f"{name} has two rows for one item. Give each item one row.")
    headers = headers if known.intersection(headers) else labels
    if idle := [each for each in headers if each and each not in known and squashed(each) not in SUMMARIES]:
        warn(f"{name} has no row for {some_of(idle)}, so such a column is not read.")
    rivals = {str(at + 1): each for at, each in enumerate(headers) if each in known}
    cells = rows.unpivot(list(rivals), index=["place", "0"], variable_name="b", value_name="cell")
    cells = cells.rename({"0": "a"}).with_columns(pl.col("b").replace_strict(rivals))
    return cells.filter(pl.col("a") != pl.col("b"), ~pl.col("cell").str.to_lowercase().is_in(_NO_GAME))


def _of_scores(name: str, cells: pl.DataFrame, scores: dict[str, tuple[float, float, float]]) -> pl.DataFrame:
    """A league's grid has a game in every cell. A table that mirrors itself shows each game twice."""
    mirrors = {cell: "{2:g}-{1:g}".format(*score) for cell, score in scores.items()}
    plain = {cell: "{1:g}-{2:g}".format(*score) for cell, score in scores.items()}
    both = _with_opposite(cells)
    if (both["cell"].replace(mirrors) == both["opposite"].replace(plain)).fill_null(False).all():
        note(f"{name} shows each game from both sides, so it is counted once.")
        cells = cells.filter(pl.col("a") < pl.col("b"))
    return cells.rename({"cell": "outcome"})


def _of_points(name: str, cells: pl.DataFrame, points: dict[str, float]) -> pl.DataFrame:
    is_whole = cells["cell"].is_in(list(points)).all()
    as_points = pl.col("cell").replace_strict(points, default=None, return_dtype=pl.Float64)
    both = _with_opposite(cells.with_columns(cell=as_points).drop_nulls("cell"))
    mine, theirs = both["cell"].to_numpy(), both["opposite"].fill_null(0).to_numpy()
    if is_whole and len(both) and both["opposite"].is_null().all():
        raise PrefrankError(
            f"{name} has results on one side of the diagonal only, so it does not show who lost. "
            "Fill in both cells of each pair."
        )
    shares = np.allclose(mine + theirs, 1, atol=0.011) and (mine % 0.5 != 0).any()
    if shares or (len(both) > 2 and np.allclose(mine + theirs, 100, atol=1)):
        warn(
            f"The cells of {name} look like rates, and are read as counts of games. The intervals "
            "hold only for true counts."
        )
    # Half a point each is one drawn game, which the pair's two cells share.
    drawn = (mine % 1 == 0.5) & (theirs % 1 == 0.5)
    sides = both.select("place", winner="a", loser="b")
    wins = sides.with_columns(weight=pl.Series(mine - drawn / 2), ties=False)
    draws = sides.filter(drawn & (both["a"] < both["b"]).to_numpy()).with_columns(weight=1.0, ties=True)
    return pl.concat([wins, draws])


def _with_opposite(cells: pl.DataFrame) -> pl.DataFrame:
    turned = cells.select(a="b", b="a", opposite="cell")
    return cells.join(turned, on=["a", "b"], how="left", maintain_order="left")


def _points(cell: str) -> float | None:
    """Read a count, a number such as 1½, or the results of several games such as "1 ½ 0"."""
    if found := re.fullmatch(r"(\d+)½", cell):
        return int(found[1]) + 0.5
    parts = [_POINTS.get(part) for part in re.findall(r"1/2|\S", cell.lower())]
    value = number(cell.removesuffix("%"))
    return value if value is not None or None in parts else sum(filter(None, parts), 0.0)
