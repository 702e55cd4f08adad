"""The page of an evaluation."""

from typing import Any

import polars as pl

from prefrank.evaluation.paired import LOWER_IS_BETTER, TIE_TOLERANCE, headline
from prefrank.evaluation.result import Evaluation
from prefrank.report.axis import Axis
from prefrank.report.pairs import calibration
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
    axis, leads = Axis.around(means, lows, highs), evaluation.leads()
    kinds = {"is_level": pl.col("lead").abs() < TIE_TOLERANCE, "is_bounded": pl.col("high").is_finite()}
    return render(
        "evaluation.html",
        title=title,
        warnings=[*evaluation.reading_warnings, *evaluation.warnings],
        protocol=evaluation.protocol,
        metrics=evaluation.metrics,
        metric=metric,
        lower_is_better=LOWER_IS_BETTER,
        headline=headline(leads) if len(leads) else "",
        verdict=evaluation.verdict,
        leads=leads.with_columns(**kinds).to_dicts(),
        has_spread=table[f"{metric}_sd"].is_not_null().any(),
        columns=[name for name in summary.columns if name not in ("method", "settings")],
        rows=[
            cells | {"mark": axis.mark(*span)}
            for cells, span in zip(summary.to_dicts(), spans.rows(), strict=True)
        ],
        span=axis,
        calibration={} if evaluation.forecast_rows is None else _calibration(evaluation.forecast_rows),
    )


def _calibration(forecasts: pl.DataFrame) -> dict[str, list[dict[str, Any]]]:
    """Return the bands of the best method that is not Elo, and then those of Elo."""
    names = forecasts["method"].unique(maintain_order=True).to_list()
    is_underdog = pl.col("win") < pl.col("loss")
    of_favourites = forecasts.select(
        "method",
        games="weight",
        predicted=(is_underdog - pl.col("win") - pl.col("tie") / 2).abs(),
        observed=(is_underdog - pl.col("outcome")).abs(),
    )
    shown = [name for name in names if name != "elo"][:1] + ["elo"] * ("elo" in names)
    return {name: calibration(of_favourites.filter(method=name)) for name in shown}
