"""A proxy's own scores: from a leaderboard, from any evidence, or from a table of benchmark marks."""

from typing import Any, cast

import numpy as np

from prefrank.core.messages import PrefrankError, held_back, note, silenced, some_of
from prefrank.core.methods import default_method, method_class
from prefrank.evidence import Evidence, Ids
from prefrank.leaderboard.posterior.posterior import Standings
from prefrank.leaderboard.terms.features import feature_regressors
from prefrank.reading import Reader
from prefrank.reading.builders.features import as_features


def proxy_standings(source: Any, voted: Ids, reader: Reader) -> Standings:
    """Read a proxy as evidence on the voted items or, if it is none, as a row of marks for each item."""
    if isinstance(source, Standings):
        return source
    if isinstance(source, Evidence):
        return _board_of(source)
    try:
        with held_back() as release:
            evidence = reader.evidence(source)
    except PrefrankError:
        if (marks := _marks_in(source, voted, reader)) is None:
            raise
        return marks
    knows_no_item = (evidence.items.find(voted.values) < 0).all()
    if knows_no_item and (marks := _marks_in(source, voted, reader)) is not None:
        return marks
    release()
    return _board_of(evidence)


def _board_of(evidence: Evidence) -> Standings:
    """Fit the default board, so that the proxy has a first-side advantage of its own."""
    with silenced():
        board = cast(Any, method_class(default_method("leaderboard", evidence))()).fit(evidence)
    return cast(Standings, board.posterior.standings)


def _marks_in(source: Any, voted: Ids, reader: Reader) -> Standings | None:
    """Score each row by the first principal component of its marks, so a column may run either way."""
    try:
        with silenced():
            table = as_features(source, "item", voted, reader.encoding, reader.skip_bad_rows)
            found = feature_regressors(table, table.ids)
    except PrefrankError:
        return None
    is_mark = np.isin(found.names, table.cells.columns)
    if not is_mark.any() or (table.ids.find(voted.values) < 0).all():
        return None
    marks, count = found.columns[:, is_mark], len(table.ids)
    loadings = np.linalg.svd(marks, full_matrices=False)[2][0]
    scores = marks @ loadings * (1 if loadings.sum() >= 0 else -1) / np.abs(loadings).sum()
    used = [name for name in table.cells.columns if name in found.names]
    unused = [name for name in table.cells.columns if name not in used]
    rest = f" Not used: {some_of(unused, len(unused))}." if unused else ""
    note(
        f"The proxy is a table of marks, whose score is the common part of {some_of(used, len(used))} in "
        f"standard units.{rest}"
    )
    return Standings(
        table.ids, scores, np.ones(count), np.zeros(count, np.int32), np.zeros(count, np.int8), None, False
    )
