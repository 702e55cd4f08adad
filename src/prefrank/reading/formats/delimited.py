"""Text with a separator between its cells: CSV, TSV, semicolons, pipes, ``::`` or spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import TOP_ROWS, Block, Layout, Table

LONGEST_FIELD = 2**24
BLOCK_CHARACTERS = 2**22

_SEPARATORS = ("::", "\t", ";", "|", ",")
_STAND_IN = "\x1f"
"""Takes the place of ``::``, since the parsers split on one character."""


class _Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    fault: str = ""


class DelimitedTable(Table):
    """Delimited text, read a block at a time so that only its parsed columns are ever held whole.

    Polars splits a block in which each line is one well-formed row. It cannot say where a row is or what is
    wrong with it, so the csv module takes any other block.
    """

    unit = "line"

    def __init__(self, text: TextIO, name: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_FIELD))
        self.name = name
        self._text = text
        self._opening = text.read(BLOCK_CHARACTERS) + text.readline()
        self._split_top(None)

    def keep_spaces(self) -> None:
        """Take spaces as part of a cell, for a table that is known to hold names or prose."""
        if self._separator == " ":
            self._split_top(",")

    def _split_top(self, separator: str | None) -> None:
        lines = list(islice(io.StringIO(self._opening), 20 * TOP_ROWS))
        self._separator: str = separator or _separator(lines)
        self._top = list(islice(_records(lines, self._separator), TOP_ROWS))
        self.top = [[cell.strip() for cell in record.cells] for record in self._top]

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        done = self._top[layout.start - 1].last_line if layout.start else 0
        text = "".join(self._opening.split("\n", done)[done:]) or self._next_text()
        with self._text:
            while text:
                text = text.removesuffix("\n") + "\n"
                lines = text.count("\n")
                frame = _regular_rows(text, self._separator, len(layout.names))
                if frame is not None and frame.height == lines:
                    yield Block([frame.to_series(at) for at in positions], done + 1 + np.arange(lines))
                    done += lines
                else:
                    block, done = self._irregular_rows(text, done, len(layout.names), positions)
                    yield block
                text = self._next_text()

    def _next_text(self) -> str:
        return self._text.read(BLOCK_CHARACTERS) + self._text.readline()

    def _irregular_rows(
        self, text: str, done: int, width: int, positions: Sequence[int]
    ) -> tuple[Block, int]:
        """Split the text, and any further lines that its last row runs on to. Also return the last line."""
        columns: list[list[str | None]] = [[] for _ in positions]
        places, faults, lines = [], [], text.count("\n")
        for line, last_line, cells, fault in _records(chain(io.StringIO(text), self._text), self._separator):
            if fault and last_line > line:
                # Skipping this would lose every row that the quote swallowed.
                raise PrefrankError(f"{self.name} line {done + line}: {fault}. Close or remove the quote.")
            if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                fault = f"the row has {len(cells)} cells, not {width} (a cell with a separator needs quotes)"
            if fault:
                faults.append((done + line, fault))
            else:
                places.append(done + line)
                for column, at in zip(columns, positions, strict=True):
                    column.append(cells[at] if at < len(cells) else None)
            if last_line >= lines:
                lines = last_line
                break
        series = [pl.Series(column, dtype=pl.String) for column in columns]
        return Block(series, np.array(places, dtype=np.int64), faults), done + lines


def _separator(lines: list[str]) -> str:
    """Choose the separator that cuts most rows into the same number of cells."""

    def merit(separator: str) -> tuple[float, int, float]:
        records = islice(_records(lines, separator), TOP_ROWS)
        widths = [len(record.cells) for record in records if record.fault or "".join(record.cells).strip()]
        split = Counter(width for width in widths if width > 1)
        if not split:
            return 0, 0, 0
        width = max(split, key=lambda width: (split[width], width))
        return split[width] / len(widths), width, split.total() / len(widths)

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if merits[best][2] >= 0.5:
        return best
    first = next((line for line in lines if line.strip()), "")
    # A list of names has spaces too, so a first line without one means a single column.
    return " " if len(first.split()) > 1 and merit(" ")[0] > 0.5 else best if merits[best][0] else ","


def _one_character(text: str, separator: str) -> tuple[str, str]:
    if separator == "::":
        return text.replace("::", _STAND_IN), _STAND_IN
    return text.replace("\t", " ") if separator == " " else text, separator


def _records(lines: Iterable[str], separator: str) -> Iterator[_Record]:
    latest = ""

    def feed() -> Iterator[str]:
        nonlocal latest
        for latest in lines:
            line = _one_character(latest, separator)[0]
            yield line.rstrip(" \n") + "\n" if separator == " " else line

    reader = csv.reader(
        feed(),
        delimiter=_one_character("", separator)[1],
        quoting=csv.QUOTE_NONE if separator == "::" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        line, cells, fault = reader.line_num + 1, [], ""
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                fault = f"a cell is longer than the limit of {LONGEST_FIELD:,} characters"
            elif separator in "\t|" and reader.line_num == line:
                # Most writers of these formats never quote, so the mark is part of a name.
                cells = latest.removesuffix("\n").split(separator)
            else:
                fault = "a quote is not closed where its cell ends"
        yield _Record(line, reader.line_num, cells, fault)


def _regular_rows(text: str, separator: str, width: int) -> pl.DataFrame | None:
    text, character = _one_character(text, separator)
    quotes = separator != "::" and '"' in text
    if quotes and (text.count('"') % 2 or (separator != " " and f'{character} "' in text) or '\n "' in text):
        return None
    if separator == " " and ("  " in text or "\n " in text or text.startswith(" ")):
        return None
    try:
        frame = pl.read_csv(
            text.encode(),
            has_header=False,
            separator=character,
            quote_char='"' if quotes else None,
            schema={str(position): pl.String for position in range(width + 1)},
            missing_columns="insert",
            truncate_ragged_lines=False,
        )
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.to_series(width).null_count() == frame.height else None
