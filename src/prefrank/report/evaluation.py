"""The page of an evaluation."""

from typing import Any

import polars as pl

from prefrank.evaluation.holdout import LOWER_IS_BETTER
from prefrank.evaluation.result import Evaluation
from prefrank.report.axis import Axis
from prefrank.report.render import render


def evaluation_page(evaluation: Evaluation, *, title: str = "Evaluation") -> str:
    """Write an evaluation as a page that sets the methods side by side.

    Args:
        evaluation: What ``evaluate`` returned.
        title: The page's heading.

    Returns:
        One self-contained HTML page.
    """
    table, summary = evaluation.table(), evaluation.summary()
    metric = next(iter(evaluation.metrics))
    mean, spread = pl.col(metric), pl.col(f"{metric}_sd").fill_null(0)
    spans = table.select(low=mean - spread, mean=mean, high=mean + spread).fill_nan(None)
    lows, means, highs = spans.drop_nulls().to_numpy().T
    axis = Axis.around(means, lows, highs) if len(means) else Axis(0, 1)
    rows: list[dict[str, Any]] = [
        cells | {"places": [] if None in span else [axis.place(value) for value in span]}
        for cells, span in zip(summary.to_dicts(), spans.rows(), strict=True)
    ]
    return render(
        "evaluation.html",
        title=title,
        warnings=evaluation.warnings,
        protocol=evaluation.protocol,
        metrics=evaluation.metrics,
        metric=metric,
        lower_is_better=LOWER_IS_BETTER,
        verdict=evaluation.verdict,
        columns=[name for name in summary.columns if name not in ("method", "settings", metric)],
        rows=rows,
        span=axis,
    )
