"""The result of an evaluation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from statistics import fmean, median, stdev
from textwrap import fill

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.lineup import Lineup, changed_settings
from prefrank.evaluation.paired import LOWER_IS_BETTER, leads, verdict
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.trials import Trial
from prefrank.writing.display import aligned, html_table, side_by_side
from prefrank.writing.text import inert

_MAX_REPEATED_ROWS = 30_000_000
_FEW = {"users": 30, "games": 100, "tasks": 100}
"""Rules of thumb for a sample that is too small to trust."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Methods by metrics, as ``evaluate`` returns them.

    ``protocol`` says how the figures were made, ``metrics`` what each column means, and ``warnings`` what a
    reader should keep in mind. ``verdict`` says whether the best method's lead is real. The other
    attributes are not public.
    """

    protocol: str
    metrics: Mapping[str, str]
    warnings: tuple[str, ...]
    verdict: str
    _table: pl.DataFrame
    _leads: pl.DataFrame
    forecast_rows: pl.DataFrame | None = None
    reading_warnings: tuple[str, ...] = ()

    def table(self) -> pl.DataFrame:
        """Return a row for each method, the best by the first metric first.

        Each metric is a mean over the splits, followed by its standard deviation. ``seconds`` is the median
        time to fit and rank on one split. ``settings`` are those that differ from the defaults.
        """
        return self._table.clone()

    def leads(self) -> pl.DataFrame:
        """Return the best method's lead over each rival in the first metric, from paired differences.

        The columns are ``leader, rival, lead, low, high, real``. ``low`` and ``high`` bound a 95% interval,
        and the lead is ``real`` if that lies above 0.
        """
        return self._leads.clone()

    def predictions(self) -> pl.DataFrame:
        """Return every forecast of a rolling split: ``method, time, a, b, outcome, win, tie, loss``.

        ``outcome`` is side a's share of the game, and the chances are side a's. A game that was played
        several times at one moment has a row for each.
        """
        if self.forecast_rows is None:
            raise PrefrankError(f"Only a back-test keeps its forecasts. Use {option('split', 'rolling')}.")
        weight = self.forecast_rows["weight"].to_numpy()
        rows = self.forecast_rows.drop("weight")
        if (weight % 1).any() or weight.sum() > max(len(rows), _MAX_REPEATED_ROWS):
            return rows
        return rows[np.repeat(np.arange(len(rows)), weight.astype(np.int64))]

    def summary(self) -> pl.DataFrame:
        """Return the table as text to read, with cells such as "0.412 ± 0.003"."""
        rows = []
        for row in self._table.iter_rows(named=True):
            cells = {"method": row["method"]}
            for name in self.metrics:
                mean, spread = row[name], row[f"{name}_sd"]
                cells[name] = (
                    "" if mean is None else f"{mean:.4f}" + ("" if spread is None else f" ± {spread:.4f}")
                )
            cells["seconds"] = f"{row['seconds']:.2f}"
            cells |= {name: f"{row[name]:,.0f}" for name in (*_FEW, "left_out") if name in row}
            rows.append(cells | {"settings": row["settings"]})
        table = pl.DataFrame(rows)
        return table if any(table["settings"]) else table.drop("settings")

    def __repr__(self) -> str:
        notes = (fill(inert(text), 80, break_on_hyphens=False) for text in self._notes())
        tables = ("\n".join(aligned(part)) for part in side_by_side(self.summary()))
        return "\n\n".join([*tables, "\n".join(notes)])

    def _repr_html_(self) -> str:
        return html_table(self.summary()) + "".join(f"<p>{escape(text)}</p>" for text in self._notes())

    def _notes(self) -> list[str]:
        return [self.verdict, self.protocol, *(f"Warning: {text}" for text in self.warnings)]


def summarise(
    splits: Sequence[Sequence[Trial]],
    protocol: Protocol,
    units: str,
    lineup: Lineup,
    reading_warnings: tuple[str, ...],
) -> Evaluation:
    """Pool the trials of each method, which has the same position in every split."""
    firsts = [trials[0] for trials in splits]
    metrics = {
        name: meaning for name, meaning in firsts[0].metrics.items() if all(name in t.metrics for t in firsts)
    }
    counts = {name: round(fmean(trial.counts[name] for trial in firsts)) for name in firsts[0].counts}
    rows, refusals, samples = [], [], []
    for trials in zip(*splits, strict=True):
        method = Counter(trial.method for trial in trials).most_common(1)[0][0]
        error = next((trial.error for trial in trials if trial.error), None)
        if error:
            refusals.append(f"{method.name} could not be fitted to a training part. {error}")
        measured = [] if error else [trial.measures for trial in trials if trial.measures]
        samples.append([measures.sample for measures in measured])
        row: dict[str, object] = {"method": method.name}
        for name in metrics:
            values = [measures.values[name] for measures in measured if name in measures.values]
            row[name] = fmean(values) if values else None
            row[f"{name}_sd"] = stdev(values) if len(values) > 1 else None
        changed = changed_settings(method)
        if method.seed == protocol.seed:
            changed.pop("seed", None)
        settings = ", ".join(f"{name}={str(value).lower()}" for name, value in changed.items())
        rows.append(
            row | {"seconds": median(trial.seconds for trial in trials), **counts, "settings": settings}
        )
    if len(refusals) == len(rows):
        raise PrefrankError(refusals[0])

    first = next(iter(metrics))
    floats = {column: pl.Float64 for name in metrics for column in (name, f"{name}_sd")}
    table = (
        pl.DataFrame(rows, schema_overrides=floats)
        .with_row_index()
        .sort(first, descending=first not in LOWER_IS_BETTER, nulls_last=True, maintain_order=True)
    )
    shares_name = pl.col("method").is_duplicated() & (pl.col("settings") != "")
    with_settings = pl.format("{} ({})", "method", "settings")
    names = table.select("index", name=pl.when(shares_name).then(with_settings).otherwise("method"))
    ranked = [(name, samples[at]) for at, name in names.rows() if samples[at]]
    forecasts = [
        found.forecasts.select(pl.lit(name).alias("method"), pl.all())
        for at, name in names.rows()
        if (found := splits[0][at].measures) is not None and found.forecasts is not None
    ]
    unused = [text for trial in splits[0][: len(lineup.contenders)] for text in trial.unused]
    lead_table = leads(ranked, first, protocol.test)
    return Evaluation(
        " ".join([protocol.describe(units), firsts[0].remarks, *lineup.remarks]),
        metrics,
        (*refusals, *dict.fromkeys(unused), *_cautions(lineup.contenders, counts, protocol)),
        verdict(lead_table, first, ranked[0][1][0].noun),
        table.drop("index"),
        lead_table,
        pl.concat(forecasts) if forecasts else None,
        reading_warnings,
    )


def _cautions(methods: Sequence[Method], counts: Mapping[str, int], protocol: Protocol) -> list[str]:
    (noun, judged), (_, left_out) = counts.items()
    cautions = []
    if judged < _FEW[noun]:
        cautions.append(f"A split judges few {noun} ({judged}), so the order of the methods may be luck.")
    if left_out > judged:
        cautions.append(
            f"Most {noun} ({left_out:,}) are left out, and the figures speak only for the others."
        )
    unable = [method.name for method in methods if protocol.goal not in getattr(method, "goals", ("like",))]
    if unable:
        names = ", ".join(dict.fromkeys(unable))
        cautions.append(f'These have no goal "next", so their lists are for the goal "like": {names}.')
    return cautions
