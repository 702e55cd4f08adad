"""The small side files: candidates to rank, entries, and labels for items."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted, some_of, warn
from prefrank.reading.cells.rows import Rows
from prefrank.reading.formats.sources import decoding, tables_in
from prefrank.reading.formats.table import INDEX, Table
from prefrank.reading.schema.forms import Form, Request, Roles
from prefrank.reading.schema.header import EmptyError, side_table
from prefrank.reading.schema.vocabulary import columns_for, is_id, item_columns, names_a_role, squashed

_LABEL_WORDS = ("label", "title", "name", "description")


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    if any(squashed(cell) in ("item", "user", "id", "label") for cell in row):
        return True
    # Such a word may also be a title, as "Film" is, or one of a list such as Wine, Beer and Cider.
    words = [names_a_role(cell) for cell in row]
    opens_a_list = not is_id(row[0]) and any(names_a_role(other[0]) for other in below if other)
    return sum(words) > 1 or (words[0] and not opens_a_list)


def opened(
    source: Any, encoding: str | None, is_header: Callable[..., bool] = _is_header, *, spaces: bool = True
) -> Table:
    """Open any side file as evidence is opened, and find its header below any titles."""
    with decoding(source):
        return side_table(tables_in(source, encoding, spaces=spaces)[0], is_header)


def read_candidates(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.DataFrame:
    """Return the column ``item``, and ``user`` if the file has one."""
    try:
        table = opened(path, encoding)
    except EmptyError:
        return pl.DataFrame(schema={"item": pl.String})
    columns = {"item": 0} if len(table.names) == 1 else candidate_roles(table.names, table.name)
    return _columns(table, "candidates", columns, skip_bad_rows)


def read_entries(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.Series:
    """Return the items of a list of entries, or the names of the files in a folder."""
    if Path(path).is_dir():
        return pl.Series(
            "item", sorted(f.stem for f in Path(path).iterdir() if f.is_file() and f.name[0] != ".")
        )
    table = opened(path, encoding, spaces=False)
    item = _only(item_columns(table.names, []) or [0], "item", table.names, table.name)
    return _columns(table, "entries", {"item": item}, skip_bad_rows)["item"]


def candidate_roles(names: list[str], where: str) -> dict[str, int]:
    """Return the position of the items, and of the users if the list is one for each user."""
    users = columns_for("user", names)
    found = {"user": [at for at in users if is_id(names[at])] or users}
    found["item"] = item_columns(names, found["user"])
    if not found["item"]:
        raise PrefrankError(f'{where} has no item column. Give it the header "item" or "user,item".')
    columns = {role: _only(claims, role, names, where) for role, claims in found.items() if claims}
    unknown = [
        name for name in names if name not in ("", INDEX, names[columns["item"]]) and not names_a_role(name)
    ]
    if unknown and "user" not in columns:
        warn(
            f"{where} is taken as one list for everybody, without {some_of(unknown)}. For a "
            'list for each user, name their column "user".'
        )
    return columns


def read_labels(path: str, encoding: str | None = None, skip_bad_rows: bool = False) -> pl.DataFrame:
    """Return ``item, label``, from the columns so named or else from the first two."""
    table = opened(path, encoding)
    names, where = table.names, table.name
    if len(names) < 2:
        raise PrefrankError(f"{where} needs two columns: the item, and then its label.")
    words = [squashed(name) for name in names]
    exact = [words.index(word) for word in _LABEL_WORDS if word in words]
    label = exact[:1] or [at for at, word in enumerate(words) if word.endswith(_LABEL_WORDS)]
    item = _only(item_columns(names, label) or [int(label == [0])], "item", names, where)
    if not label and table.has_header and len(names) > 2:
        raise PrefrankError(f'{where} has no column of labels. Name one "label" or "title".')
    label = [at for at in label if at != item] or [int(item == 0)]
    columns = {"item": item, "label": _only(label, "label", names, where)}
    return _columns(table, "labels", columns, skip_bad_rows).unique("item", keep="first", maintain_order=True)


def _only(claims: list[int], role: str, names: list[str], where: str) -> int:
    if len(claims) > 1:
        rivals = some_of(names[at] for at in claims)
        raise PrefrankError(f"{where}: each of {rivals} could be the {role}. Name one {quoted(role)}.")
    return claims[0]


def _columns(table: Table, kind: str, columns: dict[str, int], skip_bad_rows: bool) -> pl.DataFrame:
    roles = Roles(Form(kind, tuple(columns)), table, {role: [at] for role, at in columns.items()})
    with decoding(table.name):
        rows = Rows([roles], Request(skip_bad_rows=skip_bad_rows))
    for role in (role for role in columns if role != "label"):
        rows.ids(role)
    cells = {role: rows.labels(role) for role in columns}
    rows.settle(may_be_empty=kind == "candidates")
    unused = [table.shown(at) for at in table.unused(columns.values())]
    rest = f" Not used: {some_of(unused)}." if unused else ""
    note(f"Read {kind} from {table.name} ({roles.describe()}).{rest}")
    frame = pl.DataFrame({role: x.values.gather(rows.kept(x.code)) for role, x in cells.items()})
    return frame.cast(pl.String)


class GivenLists(NamedTuple):
    """Another program's lists as ``user, item``, each with its best first."""

    table: pl.DataFrame


def read_lists(source: Any, encoding: str | None = None, skip_bad_rows: bool = False) -> GivenLists:
    """Read lists in order of ``rank``, or else of falling ``score``, or else as they stand."""
    if isinstance(source, GivenLists):
        return source
    table = opened(source, encoding)
    columns, words = candidate_roles(table.names, table.name), [squashed(name) for name in table.names]
    if "user" not in columns:
        raise PrefrankError(f'{table.name} needs the columns "user" and "item", and perhaps "rank".')
    order = next((word for word in ("rank", "score") if word in words), None)
    columns |= {} if order is None else {"label": words.index(order)}
    lists = _columns(table, "lists", columns, skip_bad_rows)
    if order is None:
        return GivenLists(lists)
    numbers = lists["label"].cast(pl.Float64, strict=False).fill_nan(None)
    if numbers.has_nulls():
        odd = lists["label"].filter(numbers.is_null())[0]
        raise PrefrankError(f"{table.name} has the {order} {quoted(odd)}. Give every row a number.")
    ranked = lists.with_columns(numbers).sort("label", descending=order == "score", maintain_order=True)
    return GivenLists(ranked.drop("label"))
