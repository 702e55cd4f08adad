"""The file of ``--labels``."""

import re
from typing import TYPE_CHECKING

from prefrank.cli.reading import Reading
from prefrank.core.messages import quoted, warn

if TYPE_CHECKING:
    import polars as pl


def labels_in(path: str | None, reading: Reading) -> "pl.DataFrame | None":
    """Return ``item, label``, if a file is given."""
    from prefrank.reading.builders.side_files import read_labels

    return None if path is None else read_labels(path, reading.encoding, reading.skip_bad_rows)


def check_labels(labels: "pl.DataFrame | None", items: "pl.Series", path: str | None) -> None:
    """Warn of a file whose ids are not those of the model."""
    if labels is not None and not items.cast(str).is_in(labels["item"].implode()).any():
        warn(f"No id in {path} is that of an item, so the labels are blank. Check its item column.")


def with_labels(
    table: "pl.DataFrame", labels: "pl.DataFrame | None", items: "pl.Series | None", path: str | None
) -> "pl.DataFrame":
    """Add a last column ``label`` to a table of items, or ``label_a, label_b`` to a table of pairs."""
    if labels is None:
        return table
    sides = {"label": "item"} if "item" in table.columns else {"label_a": "a", "label_b": "b"}
    check_labels(labels, table[next(iter(sides.values()))] if items is None else items, path)
    return table.with_columns(
        table[side].cast(str).replace_strict(labels["item"], labels["label"], default=None).alias(name)
        for name, side in sides.items()
    )


def label_of(labels: "pl.DataFrame | None", item: str) -> str:
    """Return an item's label, or else its id."""
    found = None if labels is None else labels.filter(item=item)["label"].first()
    return item if found is None else str(found)


def relabelled(message: str, labels: "pl.DataFrame | None", items: tuple[str, ...]) -> str:
    """Name these items by their labels wherever a message quotes them."""
    names = {quoted(item): quoted(label_of(labels, item)) for item in items}
    return re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], message)
