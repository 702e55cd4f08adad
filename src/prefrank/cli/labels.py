"""The file of ``--labels``."""

import re

import polars as pl

from prefrank.cli.options import Reading
from prefrank.core.messages import quoted, warn
from prefrank.reading.builders.side_files import read_labels


class LabelFile:
    """``table`` has ``item, label``, or is None if no file was given."""

    def __init__(self, path: str | None, reading: Reading) -> None:
        self._path = path
        self.table = None if path is None else read_labels(path, reading.encoding, reading.skip_bad_rows)

    def check(self, items: pl.Series) -> None:
        """Warn of a file whose ids are not those of the model."""
        if self.table is not None and not items.cast(str).is_in(self.table["item"].implode()).any():
            warn(f"No id in {self._path} is that of an item, so the labels are blank. Check its item column.")

    def added_to(self, rows: pl.DataFrame, items: pl.Series | None = None) -> pl.DataFrame:
        """Add a last column ``label`` to a table of items, or ``label_a, label_b`` to a table of pairs."""
        if self.table is None:
            return rows
        sides = {"label": "item"} if "item" in rows.columns else {"label_a": "a", "label_b": "b"}
        self.check(rows[next(iter(sides.values()))] if items is None else items)
        ids, labels = self.table["item"], self.table["label"]
        return rows.with_columns(
            **{
                name: rows[side].cast(str).replace_strict(ids, labels, default=None)
                for name, side in sides.items()
            }
        )

    def of(self, item: str) -> str:
        """Return an item's label, or else its id."""
        found = None if self.table is None else self.table.filter(item=item)["label"].first()
        return item if found is None else str(found)

    def put_into(self, message: str, *items: str) -> str:
        """Name these items by their labels wherever a message quotes them."""
        names = {quoted(item): quoted(self.of(item)) for item in items}
        return re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], message)
