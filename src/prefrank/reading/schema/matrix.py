"""A win matrix or a crosstable as a table of games. The row is side a, or the winner."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.reading.formats.table import Block, Layout, Table
from prefrank.reading.schema.results import score_of
from prefrank.reading.schema.sample import MISSING_WORDS, Sample, number
from prefrank.reading.schema.shapes import SUMMARIES, matrix_columns
from prefrank.reading.schema.vocabulary import squashed

_NO_GAME = (*MISSING_WORDS, "x", "xx", "xxx", "*", "**", "—", "–", "×", ".", "·")
_POINTS = {"1": 1.0, "+": 1.0, "w": 1.0, "0": 0.0, "l": 0.0, "½": 0.5, "1/2": 0.5, "=": 0.5, "d": 0.5}


class MatrixTable(Table):
    """Cells hold the row's wins or points against the column, or the score of their game."""

    names_first = True
    handwritten = False
    description = "a matrix, row against column"

    def __init__(self, sheet: Table, layout: Layout) -> None:
        self.name, self.unit = sheet.name, sheet.unit
        if (found := matrix_columns(Sample.of(sheet, layout))) is None:
            raise PrefrankError(
                f"{self.name} is not a matrix: its first column and its header must name the same items."
            )
        self._faults: list[tuple[int, str]] = []
        cells = self._cells(sheet, layout, *found)
        distinct = cells["cell"].unique().to_list()
        scores = {cell: score for cell in distinct if (score := score_of(cell))}
        self._games = self._of_scores(cells, scores) if scores else self._of_points(cells, distinct)
        self.top = [self._games.columns[1:]]

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        columns = [self._games.to_series(1 + at) for at in positions]
        yield Block(columns, self._games["place"].to_numpy(), self._faults)

    def _cells(self, sheet: Table, layout: Layout, key: int, columns: list[int]) -> pl.DataFrame:
        """Return ``place, a, b, cell`` for each cell off the diagonal that is filled."""
        parts = []
        for block in sheet.blocks(layout, [key, *columns]):
            self._faults += block.faults
            text = {
                str(at): cells.cast(pl.String).str.strip_chars() for at, cells in enumerate(block.columns)
            }
            parts.append(pl.DataFrame(text | {"place": pl.Series(block.places)}))
        rows = pl.concat(parts).filter(pl.col("0") != "", ~pl.col("0").str.to_lowercase().is_in(SUMMARIES))
        labels, headers = rows["0"].to_list(), [layout.names[at] for at in columns]
        if len(known := set(labels)) < len(labels):
            raise PrefrankError(f"{self.name} has two rows for one item. Give each item one row.")
        if not known.intersection(headers):
            headers = labels
        if idle := [
            name for name in headers if name and name not in known and squashed(name) not in SUMMARIES
        ]:
            warn(f"{self.name} has no row for {some_of(idle, len(idle))}, so such a column is not read.")
        rivals = {str(at + 1): name for at, name in enumerate(headers) if name in known}
        cells = rows.unpivot(list(rivals), index=["place", "0"], variable_name="b", value_name="cell")
        cells = cells.rename({"0": "a"}).with_columns(pl.col("b").replace_strict(rivals))
        return cells.filter(pl.col("a") != pl.col("b"), ~pl.col("cell").str.to_lowercase().is_in(_NO_GAME))

    def _of_scores(self, cells: pl.DataFrame, scores: dict[str, tuple[float, float, float]]) -> pl.DataFrame:
        """A league's grid has a game in every cell. A table that mirrors itself shows each game twice."""
        mirrors = {cell: "{2:g}-{1:g}".format(*score) for cell, score in scores.items()}
        plain = {cell: "{1:g}-{2:g}".format(*score) for cell, score in scores.items()}
        both = _with_opposite(cells)
        if (both["cell"].replace(mirrors) == both["opposite"].replace(plain)).fill_null(False).all():
            note(f"{self.name} shows each game from both sides, so it is counted once.")
            cells = cells.filter(pl.col("a") < pl.col("b"))
        return cells.rename({"cell": "outcome"})

    def _of_points(self, cells: pl.DataFrame, distinct: list[str]) -> pl.DataFrame:
        points = {cell: value for cell in distinct if (value := _points(cell)) is not None}
        self._faults += [
            (place, f"{quoted(cell)} is not a number of wins or a score")
            for place, cell in cells.filter(~pl.col("cell").is_in(list(points)))
            .select("place", "cell")
            .rows()
        ]
        as_points = pl.col("cell").replace_strict(points, default=None, return_dtype=pl.Float64)
        both = _with_opposite(cells.with_columns(cell=as_points).drop_nulls("cell"))
        mine, theirs = both["cell"].to_numpy(), both["opposite"].fill_null(0).to_numpy()
        if len(both) and both["opposite"].is_null().all():
            raise PrefrankError(
                f"{self.name} has results on one side of the diagonal only, so it does not show who lost. "
                "Fill in both cells of each pair."
            )
        shares = np.allclose(mine + theirs, 1, atol=0.011) and (mine % 0.5 != 0).any()
        if shares or (len(both) > 2 and np.allclose(mine + theirs, 100, atol=1)):
            warn(
                f"The cells of {self.name} look like rates, and are read as counts of games. The intervals "
                "hold only for true counts."
            )
        # Half a point each is one drawn game, which the pair's two cells share.
        drawn = (mine % 1 == 0.5) & (theirs % 1 == 0.5)
        sides = both.select("place", winner="a", loser="b")
        wins = sides.with_columns(weight=pl.Series(mine - drawn / 2), tie=False)
        return pl.concat(
            [
                wins,
                sides.filter(drawn & (both["a"] < both["b"]).to_numpy()).with_columns(weight=1.0, tie=True),
            ]
        )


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
