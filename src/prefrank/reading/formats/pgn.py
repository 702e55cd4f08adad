"""Chess games in Portable Game Notation. Only the tags are read, never the moves."""

import re
from collections.abc import Iterator

from prefrank.reading.formats.records import Record, record_table
from prefrank.reading.formats.table import Table

_TAG = r'\[\s*(\w+)\s+"((?:[^"\\\n]|\\.)*)"\s*\]'
_COMMENT = r"\{[^}]*\}|;.*|^%.*"
_TOKEN = re.compile(rf"{_TAG}|{_COMMENT}|([^\s\[{{;][^\[{{;\n]*)", re.MULTILINE)
OPENING = re.compile(rf"(?:\s|{_COMMENT})*+{_TAG}", re.MULTILINE)

# The other tags are numbers and names that would only be mistaken for scores or sides.
_KEPT = ("White", "Black", "Result", "Date", "Event", "Site", "Round", "TimeControl", "ECO", "Variant")


def pgn_table(text: str, name: str) -> Table:
    """Return a row for each game."""
    return record_table(_games(text), name, "line")


def _games(text: str) -> Iterator[tuple[int, Record]]:
    tags: dict[str, str] = {}
    line, counted_to, in_moves = 1, 0, False
    for token in _TOKEN.finditer(text):
        tag, value, moves = token.groups()
        if tag:
            if tags and (in_moves or tag in tags):
                yield line, _row(tags)
                tags = {}
            if not tags:
                line, counted_to = line + text.count("\n", counted_to, token.start()), token.start()
            tags[tag], in_moves = re.sub(r"\\(.)", r"\1", value), False
        in_moves |= bool(moves)
    if tags:
        yield line, _row(tags)


def _row(tags: dict[str, str]) -> Record:
    """The standard writes question marks for whatever is not known. 0-0 says that neither player came."""
    row = {tag: tags[tag] for tag in _KEPT if tags.get(tag, "?") != "?" and tag != "Date"}
    row |= {"Result": "*"} if row.get("Result") == "0-0" else {}
    dates = [tags[tag] for tag in ("Date", "UTCDate", "EventDate") if tags.get(tag, "")[:4].isdigit()]
    return row | ({"Date": dates[0].replace("??", "01")} if dates else {})
