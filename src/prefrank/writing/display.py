"""Tables for a person to read: in columns of text, or as HTML for a notebook."""

import shutil
from html import escape

import polars as pl
from rich.cells import cell_len

from prefrank.writing.text import inert, shortened

_CHANCES = ("chance", "win", "tie", "loss")


def aligned(table: pl.DataFrame) -> list[str]:
    """Lay a table out in columns, with numbers to the right.

    Rich's own table takes 75 times as long on 3,000 rows, and a board can have far more.
    """
    columns = []
    for column in table:
        cells = [inert(column.name), *_cells(column)]
        width = max(map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        right = column.dtype.is_numeric()
        columns.append([gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def fits_terminal(table: pl.DataFrame) -> bool:
    """Say whether the header of a table, once aligned with its rows, fits on one line."""
    return cell_len(aligned(table.head(1000))[0]) <= shutil.get_terminal_size().columns


def side_by_side(table: pl.DataFrame) -> list[pl.DataFrame]:
    """Cut a wide table into parts that fit the terminal. Each part starts with the first column."""
    first, *others = table.columns
    parts, width = [[first]], shutil.get_terminal_size().columns
    for name in others:
        if len(parts[-1]) > 1 and max(map(cell_len, aligned(table.select(*parts[-1], name)))) > width:
            parts.append([first])
        parts[-1].append(name)
    return [table.select(part) for part in parts]


def html_table(table: pl.DataFrame) -> str:
    """Write a table as HTML, or nothing if it has no columns."""
    head = "".join(f"<th>{escape(name)}</th>" for name in table.columns)
    rows = zip(*map(_cells, table), strict=True)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>" if head else ""


def compact(table: pl.DataFrame) -> pl.DataFrame:
    """Return a small table without its empty columns, and with long names cut short."""
    filled = table.select(column.name for column in table if any(_cells(column)))
    return filled.with_columns(pl.col(pl.String).map_elements(shortened, return_dtype=pl.String))


def _cells(column: pl.Series) -> list[str]:
    number = "{:,.10g}".format if column.name.endswith("games") else _decimal
    number = "{:.4f}".format if column.name in _CHANCES else number
    return ["" if x is None else number(x) if isinstance(x, float) else inert(str(x)) for x in column]


def decimals(value: float, places: int = 4) -> str:
    """Write a number to a fixed number of places or, if that would hide it, to three significant digits."""
    return f"{value:.2e}" if 1e-300 < abs(value) < 10.0 ** (1 - places) * 5 else f"{value:z.{places}f}"


def _decimal(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:.1f}"
    return f"{value:.2e}" if 1e-14 < abs(value) < 1e-3 else f"{value:z.4f}"
