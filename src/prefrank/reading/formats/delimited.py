"""Text with a separator between its cells: CSV, TSV, semicolons, pipes, ``::`` or spaces.

It is read a block at a time, so that only its parsed columns are ever held whole. Polars splits a block in
which each line is one well-formed row. It cannot say where a row is or what is wrong with it, so the csv
module takes any other block.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import TOP_ROWS, Block, Blocks, Grid

MAX_CELL_CHARACTERS = 2**24
BLOCK_CHARACTERS = 2**22

_SEPARATORS = ("::", "\t", ";", "|", ",")
_STAND_IN = "\x1f"
"""Takes the place of ``::``, since the parsers split on one character."""
_GUARD = r"'('*\s*[=+\-@])"
"""We put an apostrophe before text that a spreadsheet would run as a formula, and take it off again here."""


class _ParsedRow(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    fault: str = ""


def delimited_grid(opened: Callable[[], TextIO], name: str, *, spaces: bool = True) -> Grid:
    """``spaces`` says whether they may separate cells. In a list of names or prose, they never do."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = list(islice(opened(), 20 * TOP_ROWS))
    separator = _separator(lines, spaces)
    top = list(islice(_records(lines, separator), TOP_ROWS))

    def below(start: int, width: int) -> Blocks:
        return partial(_blocks, opened, name, separator, top[start - 1].last_line if start else 0, width)

    guard = re.compile(f"^{_GUARD}")
    return Grid(name, "line", [[guard.sub(r"\1", x.strip()) for x in row.cells] for row in top], below)


def _blocks(
    opened: Callable[[], TextIO],
    name: str,
    separator: str,
    done: int,
    width: int,
    positions: Sequence[int],
    size: int | None,
) -> Iterator[Block]:
    stream = opened()
    for _ in range(done):
        stream.readline()
    while (
        text := "".join(islice(stream, size)) if size else stream.read(BLOCK_CHARACTERS) + stream.readline()
    ):
        text, size = text.removesuffix("\n") + "\n", size and 2 * size
        lines, frame = text.count("\n"), _regular_rows(text, separator, width)
        if frame is not None and frame.height == lines:
            block = Block([frame.to_series(at) for at in positions], done + 1 + np.arange(lines))
        else:
            rows, places, faults = [], [], []
            # The last row may run on past the block.
            for line, last_line, cells, fault in _records(chain(io.StringIO(text), stream), separator):
                if fault and last_line > line:
                    # Skipping this would lose every row that the quote swallowed.
                    raise PrefrankError(f"{name} line {done + line}: {fault}. Close or remove the quote.")
                if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                    fault = (
                        f"the row has {len(cells)} cells, not {width} (a cell with a separator needs quotes)"
                    )
                if fault:
                    faults.append((done + line, fault))
                else:
                    places.append(done + line)
                    rows.append(cells)
                if last_line >= lines:
                    lines = last_line
                    break
            columns = [
                pl.Series([x[at] if at < len(x) else None for x in rows], dtype=pl.String) for at in positions
            ]
            block = Block(columns, np.array(places, dtype=np.int64), faults)
        if "'" in text and re.search(_GUARD, text):
            block = block._replace(columns=[x.str.replace(f"^{_GUARD}", "${1}") for x in block.columns])
        yield block
        done += lines


def _separator(lines: list[str], spaces: bool) -> str:
    """Choose the separator that cuts most rows into the same number of cells."""

    def merit(separator: str) -> tuple[float, int, float]:
        records = islice(_records(lines, separator), TOP_ROWS)
        widths = [len(record.cells) for record in records if record.fault or "".join(record.cells).strip()]
        split = Counter(width for width in widths if width > 1)
        if not split:
            return 0, 0, 0
        width = max(split, key=lambda width: (split[width], width))
        return split[width] / len(widths), width, split.total() / len(widths)

    merits = {each: merit(each) for each in _SEPARATORS if any(each in line for line in lines[:TOP_ROWS])}
    best = max(merits, key=merits.__getitem__, default=",")
    if merits and merits[best][2] >= 0.5:
        return best
    first = next((line for line in lines if line.strip()), "")
    # A list of names has spaces too, so a first line without one means a single column.
    return " " if spaces and len(first.split()) > 1 and merit(" ")[0] > 0.5 else best


def _one_character(text: str, separator: str) -> tuple[str, str]:
    if separator == "::":
        return text.replace("::", _STAND_IN), _STAND_IN
    return text.replace("\t", " ") if separator == " " else text, separator


def _records(lines: Iterable[str], separator: str) -> Iterator[_ParsedRow]:
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            plain = _one_character(line, separator)[0]
            yield plain.rstrip(" \n") + "\n" if separator == " " else plain

    reader = csv.reader(
        feed(),
        delimiter=_one_character("", separator)[1],
        quoting=csv.QUOTE_NONE if separator == "::" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        line, cells, fault = reader.line_num + 1, [], ""
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            too_long = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
            fault = too_long if "limit" in str(error) else "a quote is not closed where its cell ends"
        if separator in "\t|" and (fault or len(taken) > 1) and _are_whole_rows(taken, separator):
            # Most writers of these formats never quote, so the mark is part of a name.
            yield from (
                _ParsedRow(at, at, x.rstrip("\n").split(separator)) for at, x in enumerate(taken, line)
            )
        else:
            yield _ParsedRow(line, reader.line_num, cells, fault)


def _are_whole_rows(lines: list[str], separator: str) -> bool:
    counts = {line.count(separator) for line in lines if line.strip()}
    return len(counts) == 1 and counts != {0} and max(map(len, lines)) <= MAX_CELL_CHARACTERS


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
