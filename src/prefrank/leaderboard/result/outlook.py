"""A leaderboard's answers about time: games to come, newer games, and its history."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.methods import check_evidence, method_option
from prefrank.core.spelling import option
from prefrank.evidence import Evidence
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.inference.covariance import multiplier
from prefrank.leaderboard.result.scales import ELO_CENTRE, ELO_SLOPE, Scale
from prefrank.numerics.threads import computing
from prefrank.reading import Reader

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard

_NOTES = ("", "newcomer, taken at the prior", "the two sides are in groups that never met")


def predictions(board: "Leaderboard", fixtures: Any, reader: Reader) -> pl.DataFrame:
    """Return the fixtures' own columns with their forecasts. The reader gets the board's own columns too."""
    games, own = _as_the_board_reads(board, reader).fixtures(fixtures)
    if absent := [name for name in board._effects.covariates if name not in games.covariate_names]:
        warn(f"The fixtures have no column {some_of(absent, len(absent))}, so it is taken as 0.")
        zeros = np.pad(games.covariates, ((0, 0), (0, len(absent))))
        games = replace(games, covariates=zeros, covariate_names=(*games.covariate_names, *absent))
    if board._categories is not None and games.category is None:
        note(
            f"The fixtures have no column {quoted(board._categories.names.values.name)}, so the overall "
            f"scores are used."
        )
    if games.time is not None and board._last_played is not None:
        _warn_of_hindsight(games.time, float(board._last_played.max()))
    with computing():
        forecast = board._forecast(games)
    if strangers := int(forecast.unknown.sum()):
        named = (games.roster.players if games.roster else games.items).values
        unknown = named.filter(board._items.find(named) < 0)
        warn(
            f"The leaderboard does not know a side in {counted(strangers, 'fixture')}, and takes it for a "
            f"newcomer"
            + (f": {some_of(unknown, len(unknown))}. Check the spelling." if len(unknown) else ".")
        )
    remark = pl.Series(_NOTES).gather(np.where(forecast.unknown, 1, 2 * forecast.apart))
    found = pl.DataFrame({"win": forecast.win, "tie": forecast.tie, "loss": forecast.loss, "note": remark})
    return own.rename({name: f"fixture_{name}" for name in found.columns if name in own.columns}).hstack(
        found
    )


def updated(board: "Leaderboard", source: Any, reader: Reader) -> "Leaderboard":
    """Return the board after further games, which are read as its own were."""
    evidence = source if isinstance(source, Evidence) else _as_the_board_reads(board, reader).evidence(source)
    check_evidence(board.method, evidence)
    with computing():
        after: Leaderboard = board.method._updated(board, evidence)  # type: ignore[attr-defined]
    for text in after.warnings:
        warn(text)
    return after


def history(board: "Leaderboard", items: Iterable[object] | None, scale: Scale, level: float) -> pl.DataFrame:
    """Return ``item, time, score, se, low, high``."""
    if board._timeline is None:
        raise PrefrankError(
            f"{board.method.name} gives each item one score for all time. Use {method_option('dynamic')}."
        )
    if scale not in ("logit", "elo"):
        raise PrefrankError(f"A history's scale must be logit or elo, not {quoted(scale)}.")
    wanted, reach = np.full(len(board._items), items is None), multiplier(level, None)
    for item in [items] if isinstance(items, str | int) else () if items is None else items:
        wanted[board._items.code(item)] = True
    track = board._timeline.track(wanted)
    centre, slope = (ELO_CENTRE, ELO_SLOPE) if scale == "elo" else (0.0, 1.0)
    score, se = centre + slope * track.score, slope * track.se
    time = as_dates(track.time)
    columns = {"score": score, "se": se, "low": score - reach * se, "high": score + reach * se}
    return pl.DataFrame({"item": board._items.take(track.item), "time": time} | columns).fill_nan(None)


def _warn_of_hindsight(time: Floats, last_played: float) -> None:
    if past := int((time < last_played).sum()):
        warn(
            f"The leaderboard has seen games that came after {counted(past, 'fixture')}, so it forecasts "
            f"with hindsight. To test forecasts on past games, evaluate with {option('split', 'rolling')}."
        )


def _as_the_board_reads(board: "Leaderboard", reader: Reader) -> Reader:
    by = None if board._categories is None else reader.by or board._categories.names.values.name
    return replace(
        reader,
        covariates=board._effects.covariates,
        by=by,
        optional={*board._effects.covariates, *filter(None, [by])},
    )
