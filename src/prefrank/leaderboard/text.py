"""A leaderboard as plain text, for the Python prompt."""

import polars as pl

_WIDEST_CELL = 40


def inert(text: str) -> str:
    """Spell out every character that a terminal would obey rather than show."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def aligned(table: pl.DataFrame) -> list[str]:
    """Lay a table out in columns, without those that are empty."""
    columns = []
    for column in table:
        cells = [_cell(value, column.name) for value in column]
        if any(cells):
            width = max(map(len, [column.name, *cells]))
            pad = str.ljust if column.dtype == pl.String else str.rjust
            columns.append([pad(cell, width) for cell in (column.name, *cells)])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:,.10g}" if column == "games" else f"{value:z.3f}"
    text = "" if value is None else inert(str(value)[: _WIDEST_CELL + 1])
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"
