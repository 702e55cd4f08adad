"""JSON and JSON Lines. Numbers are kept as they are spelled, since an id is text."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any, TextIO

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.table import Block, Table, blocks_of

MAX_FIELDS = 5_000

_RECORDS_IN_A_BLOCK = 20_000
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None if name == "NaN" else name
)
_GAME_LISTS = ("matches", "games", "fixtures")

Record = dict[str, Any] | str
"""An object, or what is wrong with the thing that stood in its place."""


def record_table(records: Iterable[tuple[int, Record]], name: str, unit: str) -> Table:
    """Return a table with a column for each key that any record has."""
    rest, frames, places, faults = iter(records), [pl.DataFrame()], list[int](), []
    while block := list(islice(rest, _RECORDS_IN_A_BLOCK)):
        rows = {place: record for place, record in block if isinstance(record, dict) and record}
        faults += [(place, record) for place, record in block if isinstance(record, str)]
        places += rows
        frames.append(
            pl.DataFrame({key: _text(x) for key, x in fields_of(list(rows.values()), name).items()})
        )
    if faults and not places:
        raise PrefrankError(
            f"{name} {unit} {faults[0][0]}: {faults[0][1]}. Give one JSON object for each row."
        )
    frame = pl.concat(frames, how="diagonal")
    whole = Block(frame.get_columns(), np.array(places, dtype=np.int64), faults)
    return Table(name, [key.strip() for key in frame.columns], blocks_of(whole), unit, is_text=True)


def fields_of(records: list[Any], name: str, depth: int = 4) -> dict[str, list[Any]]:
    """Return the cells of each field. Those of nested objects get dotted names."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if len(keys) > MAX_FIELDS:
        raise PrefrankError(f"{name} has over {MAX_FIELDS:,} different keys. Give every row the same fields.")
    fields: dict[str, list[Any]] = {}
    for key in keys:
        cells = [record.get(key) for record in records]
        if depth and dict in set(map(type, cells)):
            inner = [cell if isinstance(cell, dict) else {} for cell in cells]
            with suppress(PrefrankError):
                if nested := fields_of(inner, name, depth - 1):
                    fields |= {f"{key}.{part}": own for part, own in nested.items()}
                    cells = [None if isinstance(cell, dict) else cell for cell in cells]
                    if cells.count(None) == len(cells):
                        continue
        fields[str(key)] = cells
    return fields


def json_table(text: TextIO, name: str) -> Table:
    """Read an object on each line, a list of objects, an object that holds one, or an object of columns."""
    opening: list[str] = []
    filled: list[str] = []
    while len(filled) < 2 and (line := text.readline()):
        opening.append(line)
        filled += filter(None, [line.strip()])
    if not filled or (len(filled) == 2 and _opens_json_lines(*filled)):
        lines = enumerate(chain(opening, text), 1)
        return record_table(((number, _line(line)) for number, line in lines if line.strip()), name, "line")
    try:
        document = _DECODER.decode("".join(opening) + text.read())
    except json.JSONDecodeError as error:
        raise PrefrankError(
            f"{name} line {error.lineno}, character {error.colno}: not valid JSON ({error.msg}). Fix it."
        ) from error
    except RecursionError as error:
        raise PrefrankError(f"{name} is nested too deeply. Give a list of flat objects.") from error
    return record_table(enumerate(map(_record, _rows(document)), 1), name, "record")


def _opens_json_lines(first: str, second: str) -> bool:
    return isinstance(_line(first), dict) or ("[" not in first and isinstance(_line(second), dict))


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
        games = part.get(key)
        are_objects = isinstance(games, list) and games and all(isinstance(game, dict) for game in games)
        if are_objects and any(isinstance(cell, str) and not cell.isdigit() for cell in games[0].values()):
            return list(games)
    return [part]


def _line(line: str) -> Record:
    try:
        return _record(_DECODER.decode(line))
    except json.JSONDecodeError as error:
        return f"not valid JSON ({error.msg})"
    except RecursionError:
        return "nested too deeply"


def _record(value: object) -> Record:
    return value if isinstance(value, dict) else "not an object with named fields"


def _text(cells: list[Any]) -> pl.Series:
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [x if x is None or isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in cells]
    try:
        return pl.Series(cells, dtype=pl.String)
    except (UnicodeError, TypeError):
        # Half an emoji, as a model's answer that was cut short may end in, is valid JSON but not text.
        return pl.Series([x and x.encode(errors="replace").decode() for x in cells], dtype=pl.String)
