"""What a page calls each item."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError


class Names:
    """An item's label if it has one, and else its id."""

    def __init__(self, labels: Any = None) -> None:
        if isinstance(labels, pl.DataFrame) and {"item", "label"} <= set(labels.columns):
            labels = dict(labels.select("item", "label").iter_rows())
        if labels is not None and not isinstance(labels, Mapping):
            raise PrefrankError("labels must map each item to its label, as a dict does.")
        self._labels = {str(item): str(label) for item, label in (labels or {}).items() if label is not None}

    def __call__(self, item: object) -> str:
        return self._labels.get(str(item)) or str(item)
