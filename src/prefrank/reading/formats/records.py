"""JSON and JSON Lines. Numbers are kept as they are spelled, since an id is text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, TextIO

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import TOP_ROWS, Block, Layout, Table

_RECORDS_IN_A_BLOCK = 20_000
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)
_GAME_LISTS = ("matches", "games", "fixtures")

Record = dict[str, Any] | str
"""An object, or what is wrong with the thing that stood in its place."""


class RecordTable(Table):
    """Objects whose keys are the columns."""

    unit = "record"
    names_first = True

    def __init__(self, records: Iterable[tuple[int, Record]], name: str) -> None:
        self.name = name
        rest = iter(records)
        opening = list(islice(rest, _RECORDS_IN_A_BLOCK))
        self._records = chain(opening, rest)
        objects = [record for _, record in opening if isinstance(record, dict)]
        if opening and not objects:
            place, fault = opening[0]
            raise PrefrankError(f"{name} {self.unit} {place}: {fault}. Give one JSON object for each row.")
        self._keys = list(dict.fromkeys(key for record in objects for key in record))
        self.top = [[key.strip() for key in self._keys]]
        self.top += [
            [(_text(row.get(key)) or "").strip() for key in self._keys] for row in objects[:TOP_ROWS]
        ]

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        keys = [self._keys[at] for at in positions]
        while records := list(islice(self._records, _RECORDS_IN_A_BLOCK)):
            rows = {place: record for place, record in records if isinstance(record, dict)}
            yield Block(
                [pl.Series([_text(row.get(key)) for row in rows.values()], dtype=pl.String) for key in keys],
                np.fromiter(rows, np.int64),
                [(place, record) for place, record in records if isinstance(record, str)],
            )


class LineTable(RecordTable):
    """Records that are known by their line."""

    unit = "line"


def json_table(text: TextIO, name: str) -> Table:
    """Read an object on each line, a list of objects, an object that holds one, or an object of columns."""
    opening: list[str] = []
    filled: list[str] = []
    while len(filled) < 2 and (line := text.readline()):
        opening.append(line)
        filled += filter(None, [line.strip()])
    if not filled or (len(filled) == 2 and _opens_json_lines(*filled)):
        lines = enumerate(chain(opening, text), 1)
        return LineTable(((number, _line(line)) for number, line in lines if line.strip()), name)
    try:
        document = _DECODER.decode("".join(opening) + text.read())
    except json.JSONDecodeError as error:
        raise PrefrankError(
            f"{name} line {error.lineno}, character {error.colno}: not valid JSON ({error.msg}). Fix it."
        ) from error
    except RecursionError as error:
        raise PrefrankError(f"{name} is nested too deeply. Give a list of flat objects.") from error
    return RecordTable(enumerate(map(_record, _rows(document)), 1), name)


def _opens_json_lines(first: str, second: str) -> bool:
    return isinstance(_line(first), dict) or (
        not first.startswith("[") and isinstance(_line(second), dict) and "[" not in first
    )


def _rows(document: Any) -> list[Any]:
    if isinstance(document, list):
        return [row for part in document for row in _games_of_a_round(part)]
    if not isinstance(document, dict):
        return [document]
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    games = [document[key] for key in _GAME_LISTS if document.get(key) in lists]
    if len(lists) == 1 or len(games) == 1:
        return _rows((games or lists)[0])
    if all(isinstance(value, list) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip_longest(*values)]
    if all(isinstance(value, dict) for value in values):
        # pandas writes each column as an object, with the index as its keys.
        index = dict.fromkeys(chain.from_iterable(values))
        return [{key: column.get(row) for key, column in document.items()} for row in index]
    return [document]


def _games_of_a_round(part: Any) -> list[Any]:
    for key in _GAME_LISTS if isinstance(part, dict) else ():
        if (
            isinstance(games := part.get(key), list)
            and games
            and all(isinstance(game, dict) for game in games)
        ) and any(isinstance(cell, str) and not cell.isdigit() for cell in games[0].values()):
            return games
    return [part]


def _line(line: str) -> Record:
    try:
        return _record(_DECODER.decode(line))
    except json.JSONDecodeError as error:
        return f"not valid JSON ({error.msg})"
    except RecursionError:
        return "nested too deeply"


def _record(value: object) -> Record:
    return flattened(value) if isinstance(value, dict) else "not an object with named fields"


def flattened(record: Mapping[Any, Any], depth: int = 4) -> dict[str, Any]:
    """Give the fields of nested objects dotted names."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            flat |= {f"{key}.{name}": inner for name, inner in flattened(value, depth - 1).items()}
        else:
            flat[key] = value
    return flat


def _text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
