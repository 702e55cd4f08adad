"""Chess games in Portable Game Notation. Only the tags are read, never the moves."""

import re
from collections.abc import Iterable, Iterator

from prefrank.reading.formats.records import LineTable, Record
from prefrank.reading.formats.table import Table

TAG = re.compile(r'\[\s*(\w+)\s+"((?:[^"\\]|\\.)*)"\s*\]')

# The other tags are numbers and names that would only be mistaken for scores or sides.
_KEPT = ("White", "Black", "Result", "Date", "Event", "Site", "Round", "TimeControl", "ECO", "Variant")


def pgn_table(lines: Iterable[str], name: str) -> Table:
    """Return a row for each game."""
    return LineTable(_games(lines), name)


def _games(lines: Iterable[str]) -> Iterator[tuple[int, Record]]:
    tags: dict[str, str] = {}
    first_line, in_moves = 0, False
    for number, line in enumerate(lines, 1):
        found = TAG.findall(line) if TAG.match(line.lstrip()) else []
        for tag, value in found:
            if tags and (in_moves or tag in tags):
                yield first_line, _row(tags)
                tags = {}
            first_line, in_moves = first_line if tags else number, False
            tags[tag] = re.sub(r"\\(.)", r"\1", value)
        in_moves |= not found and bool(line.strip())
    if tags:
        yield first_line, _row(tags)


def _row(tags: dict[str, str]) -> Record:
    """The standard writes question marks for whatever is not known."""
    row = {tag: tags[tag] for tag in _KEPT if tags.get(tag, "?") != "?"}
    date = row.pop("Date", "?")
    date = tags.get("UTCDate", "?") if date.startswith("?") else date
    return row if date.startswith("?") else row | {"Date": date.replace("??", "01")}
