"""The user's own test rows, brought under the same tables of ids as the evidence that is fitted."""

from dataclasses import replace
from typing import Any

import numpy as np

from prefrank.core.messages import PrefrankError, counted, warn
from prefrank.core.spelling import option
from prefrank.evaluation.holdout import cells_of
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Ids, Rankings, Ratings
from prefrank.personal.choices import coded_like
from prefrank.personal.event_types import in_types_of
from prefrank.personal.merging import count_earlier, extended, of_users
from prefrank.personal.popularity import has_clock


def aligned(train: Evidence, test: Evidence) -> tuple[Evidence, Evidence]:
    """Return both with shared tables of ids, as a split would leave them."""
    if train.kind != test.kind:
        raise PrefrankError(
            f"The evidence is {train.kind}, and the test rows are {test.kind}. Give both the same columns."
        )
    if any(getattr(part, "roster", None) for part in (train, test)):
        raise PrefrankError(f"{option('test_file')} takes no teams. Use {option('split', 'random')}.")
    for name in ("users", "categories", "covariate_names"):
        if bool(getattr(train, name, None)) != bool(getattr(test, name, None)):
            raise PrefrankError(
                f"Only one of the evidence and the test rows has {name.replace('_names', 's')}. Give both "
                "the same columns."
            )
    if isinstance(train, Choices) and isinstance(test, Choices):
        test = coded_like(test, train.items.union(test.items), train.attributes)
        train = coded_like(train, test.items, train.attributes)
    tables = {
        name: extended(getattr(train, name), getattr(test, name))[0]
        for name in ("items", "users", "categories")
        if getattr(train, name, None) is not None
    }
    train, test = _recoded(train, tables), _recoded(test, tables)
    if not isinstance(train, Ratings):
        _warn_of_overlap(train, test)
    if isinstance(train, Events) and isinstance(test, Events):
        return train, in_types_of(train, test)
    if isinstance(train, Ratings) and isinstance(test, Ratings):
        is_fitted = np.isin(cells_of(test), cells_of(train))
        if is_fitted.any():
            warn(f"The evidence already has {counted(int(is_fitted.sum()), 'test rating')}, left unjudged.")
        return train, test.subset(~is_fitted)
    return train, test


def _recoded(evidence: Evidence, tables: dict[str, Ids]) -> Evidence:
    if isinstance(evidence, Ratings | Events):
        users = tables["users"]
        return of_users(evidence.over_items(tables["items"]), evidence.users.find(users.values), users)
    changes: dict[str, Any] = {}
    for name, column in (("users", "user"), ("categories", "category")):
        if name in tables:
            code = tables[name].find(getattr(evidence, name).values)
            changes |= {name: tables[name], column: code[getattr(evidence, column)]}
    if isinstance(evidence, Rankings):
        return replace(evidence, orders=evidence.orders.over_items(tables["items"]), **changes)
    if isinstance(evidence, Choices):
        return replace(evidence, **changes)
    assert isinstance(evidence, Comparisons)
    return replace(evidence.over_items(tables["items"]), **changes)


def _warn_of_overlap(train: Evidence, test: Evidence) -> None:
    early = 0
    if isinstance(train, Events) and isinstance(test, Events) and test.time is not None and has_clock(train):
        early = count_earlier(test, train)
    if early:
        warn(
            f"The evidence has later events of the same user than {counted(early, 'test event')}, so the "
            "methods see some of the future, and the figures may flatter them."
        )
    elif _holds_all(train, test):
        warn(
            "Every test row is also in the evidence. Unless they all happened again, the methods have seen "
            "the answers, so take those rows out of the evidence."
        )


def _holds_all(train: Evidence, test: Evidence) -> bool:
    """Without users or times to tell them apart, games among a few items repeat as a matter of course."""
    fitted, judged = train.table(), test.table()
    ignored = ("weight", "task", "list", "basket")
    shared = [name for name in judged.columns if name in fitted.columns and name not in ignored]
    return not {"user", "time"}.isdisjoint(shared) and judged.join(fitted, on=shared, how="anti").is_empty()
