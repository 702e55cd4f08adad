"""The small side files: candidates to rank, and labels for items."""

from pathlib import Path
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.reading.cells.rows import Options, Rows
from prefrank.reading.formats.frames import memory_table
from prefrank.reading.formats.sources import decoding, file_tables
from prefrank.reading.formats.table import INDEX, Layout, Table
from prefrank.reading.schema.forms import Form, Roles
from prefrank.reading.schema.id_columns import item_columns, user_columns
from prefrank.reading.schema.recognise import Part
from prefrank.reading.schema.vocabulary import is_id, names_a_role, squashed

_LABEL_WORDS = ("label", "title", "name", "description")


def read_candidates(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.DataFrame:
    """Return the column ``item``, and ``user`` if the file has one."""
    with decoding(path):
        table = file_tables(path, encoding)[0]
        if not any(map(any, table.top)):
            return pl.DataFrame(schema={"item": pl.String})
        layout = side_layout(table)
        columns = {"item": 0} if len(layout.names) == 1 else candidate_roles(layout.names, table.name)
        return _columns(table, layout, "candidates", columns, skip_bad_rows)


def read_entries(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.Series:
    """Return the items of a list of entries, or the names of the files in a folder."""
    if Path(path).is_dir():
        return pl.Series(
            "item", sorted(f.stem for f in Path(path).iterdir() if f.is_file() and f.name[0] != ".")
        )
    with decoding(path):
        table = file_tables(path, encoding)[0]
        layout = side_layout(table)
        item = _only(item_columns(layout.names, []) or [0], "item", layout.names, table.name)
        return _columns(table, layout, "entries", {"item": item}, skip_bad_rows)["item"]


def candidate_roles(names: list[str], where: str) -> dict[str, int]:
    """Return the position of the items, and of the users if the list is one for each user."""
    found = {"user": user_columns(names)}
    found["item"] = item_columns(names, found["user"])
    if not found["item"]:
        raise PrefrankError(f'{where} has no item column. Give it the header "item" or "user,item".')
    columns = {role: _only(claims, role, names, where) for role, claims in found.items() if claims}
    unknown = [
        name
        for name in names
        if name not in ("", INDEX) and not names_a_role(name) and name != names[columns["item"]]
    ]
    if unknown and "user" not in columns:
        warn(
            f"{where} is taken as one list for everybody, without {some_of(unknown, len(unknown))}. For a "
            'list for each user, name their column "user".'
        )
    return columns


def read_labels(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.DataFrame:
    """Return ``item, label``, from the columns so named or else from the first two."""
    with decoding(path):
        table = file_tables(path, encoding)[0]
        layout = side_layout(table)
        names, where = layout.names, table.name
        if len(names) < 2:
            raise PrefrankError(f"{where} needs two columns: the item, and then its label.")
        words = [squashed(name) for name in names]
        exact = [words.index(word) for word in _LABEL_WORDS if word in words]
        label = exact[:1] or [at for at, word in enumerate(words) if word.endswith(_LABEL_WORDS)]
        item = _only(item_columns(names, label) or [int(label == [0])], "item", names, where)
        if not label and layout.has_header and len(names) > 2:
            raise PrefrankError(f'{where} has no column of labels. Name one "label" or "title".')
        label = [at for at in label if at != item] or [int(item == 0)]
        columns = {"item": item, "label": _only(label, "label", names, where)}
        labels = _columns(table, layout, "labels", columns, skip_bad_rows)
        return labels.unique("item", keep="first", maintain_order=True)


def _only(claims: list[int], role: str, names: list[str], where: str) -> int:
    if len(claims) > 1:
        rivals = some_of((names[at] for at in claims), len(claims))
        raise PrefrankError(f"{where}: each of {rivals} could be the {role}. Name one {quoted(role)}.")
    return claims[0]


def side_layout(table: Table) -> Layout:
    """Say whether the first row of a side file is a header."""
    at = next((at for at, row in enumerate(table.top) if any(row)), None)
    if at is None:
        raise PrefrankError(f"{table.name} is empty. Give at least one item.")
    if table.names_first or _is_header(table.top[at], table.top[at + 1 :]):
        return Layout(table.top[at], at + 1)
    return Layout([""] * len(table.top[at]), at, has_header=False)


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    if any(squashed(cell) in ("item", "user", "id", "label") for cell in row):
        return True
    # Such a word may also be a title, as "Film" is, or one of a list such as Wine, Beer and Cider.
    words = [names_a_role(cell) for cell in row]
    opens_a_list = not is_id(row[0]) and any(names_a_role(other[0]) for other in below if other)
    return sum(words) > 1 or (words[0] and not opens_a_list)


def _columns(
    table: Table, layout: Layout, kind: str, columns: dict[str, int], skip_bad_rows: bool
) -> pl.DataFrame:
    roles = Roles(Form(kind, tuple(columns), ()), layout, {role: [at] for role, at in columns.items()})
    rows = Rows([Part(table, roles, {}, [])], Options(skip_bad_rows=skip_bad_rows))
    for role in columns.keys() - {"label"}:
        rows.ids(role)
    cells = {role: rows.labels(role) for role in columns}
    rows.settle(may_be_empty=kind == "candidates")
    note(f"Read {kind} from {table.name} ({roles.describe()}).")
    return pl.DataFrame(
        {role: cell.values.gather(rows.kept(cell.code)) for role, cell in cells.items()}
    ).cast(pl.String)


def read_lists(source: Any) -> pl.DataFrame:
    """Return ``user, item``, in order of ``rank``, or else of falling ``score``, or else as they stand."""
    with decoding(source):
        table = (
            file_tables(source, None)[0] if isinstance(source, str | Path) else memory_table(source, False)
        )
        layout = side_layout(table)
    columns, words = candidate_roles(layout.names, table.name), [squashed(name) for name in layout.names]
    if "user" not in columns:
        raise PrefrankError(f'{table.name} needs the columns "user" and "item", and perhaps "rank".')
    order = next((word for word in ("rank", "score") if word in words), None)
    columns |= {} if order is None else {"label": words.index(order)}
    lists = _columns(table, layout, "lists", columns, False)
    if order is None:
        return lists
    numbers = lists["label"].cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.has_nulls():
        odd = lists["label"].filter(numbers.is_null())[0]
        raise PrefrankError(f"{table.name} has the {order} {quoted(odd)}. Give every row a number.")
    return (
        lists.with_columns(numbers)
        .sort("label", descending=order == "score", maintain_order=True)
        .drop("label")
    )
