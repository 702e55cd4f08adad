"""The small side files: candidates to rank, and labels for items."""

import polars as pl

from prefrank.messages import PrefrankError
from prefrank.reading.roles import Form, Roles
from prefrank.reading.rows import Options, Rows
from prefrank.reading.sources import decoding, file_tables
from prefrank.reading.table import Layout, Table
from prefrank.reading.vocabulary import columns_for, is_id, names_a_role, squashed


def read_candidates(path: str, encoding: str | None = None) -> pl.DataFrame:
    """Return the column ``item``, and ``user`` if the file has one."""
    with decoding(path):
        table, layout = _opened(path, encoding)
        found = {role: columns_for(role, layout.names)[:1] for role in ("user", "item")}
        if not layout.has_header and len(layout.names) == 1:
            found["item"] = [0]
        if not found["item"]:
            raise PrefrankError(f'{table.name} has no item column. Give it the header "item" or "user,item".')
        return _columns(table, layout, "candidates", {role: at for role, at in found.items() if at})


def read_labels(path: str, encoding: str | None = None) -> pl.DataFrame:
    """Return ``item, label``, from the columns so named or else from the first two."""
    with decoding(path):
        table, layout = _opened(path, encoding)
        names = layout.names
        if len(names) < 2:
            raise PrefrankError(f"{table.name} needs two columns: the item, and then its label.")
        label = [
            at
            for word in ("label", "title", "name")
            for at, name in enumerate(names)
            if squashed(name) == word
        ]
        items = columns_for("item", names) + [at for at, name in enumerate(names) if is_id(name)]
        item = next(at for at in [*items, 0, 1] if at not in label[:1])
        columns = {"item": [item], "label": label[:1] or [int(item == 0)]}
        return _columns(table, layout, "labels", columns).unique("item", keep="first", maintain_order=True)


def _opened(path: str, encoding: str | None) -> tuple[Table, Layout]:
    table = file_tables(path, encoding)[0]
    at = next((at for at, row in enumerate(table.top) if any(row)), None)
    if at is None:
        raise PrefrankError(f"{table.name} is empty. Give at least one item.")
    first = table.top[at]
    # One such word past the first cell may be a title, as "Film" is.
    words = [names_a_role(cell) or squashed(cell) in ("id", "label") for cell in first]
    if table.names_first or words[0] or sum(words) > 1:
        return table, Layout(first, at + 1)
    return table, Layout([""] * len(first), at, has_header=False)


def _columns(table: Table, layout: Layout, kind: str, columns: dict[str, list[int]]) -> pl.DataFrame:
    rows = Rows(table, Roles(Form(kind, tuple(columns), ()), layout, columns), Options())
    for role in columns.keys() - {"label"}:
        rows.ids(role)
    cells = {role: rows.labels(role) for role in columns}
    rows.settle()
    return pl.DataFrame({role: cell.values.gather(cell.code).cast(pl.String) for role, cell in cells.items()})
