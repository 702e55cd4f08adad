"""A back-test: the games of each moment are forecast from earlier moments alone."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, counted, warn
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evaluation.game_holdout import METRICS, game_measures
from prefrank.evaluation.holdout import MIN_CHANCE, Holdout, Measures, as_the_method_takes
from prefrank.evaluation.protocol import Protocol
from prefrank.evaluation.splits import first_of_the_latest, require_times
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.answers import forecasts
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.terms.rows import TermRows

_MAX_REFITS = 24
"""A round number that bounds the cost, since every refit is a full fit."""
_USUAL_INTERVALS = (1, 7, 30, 91)
_YEAR = 365


class RollingHoldout(Holdout):
    """The games from ``since`` on. A method that follows time filters them, and a static one is refitted."""

    def __init__(self, evidence: Comparisons | Rankings, since: float) -> None:
        # Imported here because it loads Numba, which the other splits of a leaderboard never need.
        from prefrank.leaderboard.engines.timed.schedule import dated_games

        self._evidence, self._all = evidence, dated_games(evidence, "A rolling split")
        self._is_later = _times(self._all) >= since
        self._games = self._all.subset(self._is_later)
        day = as_dates(np.array([since]))[0]
        if self._is_later.all() or (self._games.outcome == 0.5).all():
            first, last = as_dates(np.array([_times(self._all).min(), _times(self._all).max()]))
            raise PrefrankError(
                f"A back-test needs games before {day} to learn from, and decided games from then on "
                f"to forecast. These run from {first} to {last}, so choose {option('since')} between the two."
            )
        self._refit_times, schedule = _refits(_times(self._games))
        self.counts = {"games": float(self._games.weight.sum()), "left_out": 0.0}
        self.metrics = {
            "log_loss": METRICS["log_loss"],
            "log_loss_3way": "The same, with a win, a tie and a loss as three results. Lower is better.",
            "accuracy": METRICS["accuracy"],
        }
        self.remarks = (
            f"Every game from {day} on is forecast, newcomers' too. dynamic and elo learn their "
            f"settings from the games before then. Other methods are refitted {schedule}."
        )
        if isinstance(evidence, Rankings):
            self.remarks += " The games are the pairs within each list."

    def measure(self, method: Method) -> Measures:
        games, time = self._games, _times(self._games)
        win, loss = self._forecasts(method).T
        tie = np.maximum(1 - win - loss, 0)
        values, sample, _ = game_measures(games, win, tie, loss, "clusters")
        values = {**values, "log_loss_3way": _three_way(games, win, tie, loss)}
        if isinstance(self._evidence, Rankings):
            sample = replace(sample, unit=np.unique(time, return_inverse=True)[1], noun="moments")
        sides = {"time": as_dates(time), "a": games.items.take(games.a), "b": games.items.take(games.b)}
        chances = {"outcome": games.outcome, "win": win, "tie": tie, "loss": loss, "weight": games.weight}
        return Measures(values, sample, pl.DataFrame(sides | chances).sort("time", maintain_order=True))

    def _forecasts(self, method: Method) -> Floats:
        """Return each game's chances of a win and a loss for side a."""
        from prefrank.leaderboard.methods.timed import TimedMethod

        assert isinstance(method, LeaderboardMethod)
        if isinstance(method, TimedMethod):
            learnt, warnings = method.learn(self._all.subset(~self._is_later))
            for text in warnings:
                warn(text)
            return learnt.after(self._all)[1][self._is_later]
        found, evidence = np.empty((len(self._games), 2)), as_the_method_takes(self._evidence, method)
        period = np.searchsorted(self._refit_times, _times(self._games), side="right") - 1
        for number, start in enumerate(self._refit_times):
            posterior = method.fit(evidence.subset(_times(evidence) < start)).posterior
            win, _, loss = forecasts.chances(
                posterior, TermRows.of_games(self._games.subset(period == number))
            )
            found[period == number] = np.column_stack((win, loss))
        return found


def rolling_holdout(evidence: Evidence, protocol: Protocol, tuning: bool) -> RollingHoldout:
    """Make the back-test or, for tuning, one on the latest of the games before it."""
    assert isinstance(evidence, Comparisons | Rankings)
    since = _start(evidence, protocol.test) if protocol.since is None else protocol.since
    holdout = RollingHoldout(evidence, since)
    if not tuning:
        return holdout
    earlier = evidence.subset(_times(evidence) < since)
    return RollingHoldout(earlier, _start(earlier, protocol.test))


def _start(evidence: Comparisons | Rankings, share: float) -> float:
    return first_of_the_latest(_times(evidence), share, getattr(evidence, "weight", None))


def _times(evidence: Comparisons | Rankings) -> Floats:
    """Return the time of each row. A list is known only once its last row is."""
    if isinstance(evidence, Comparisons):
        return require_times(evidence.time)
    orders, time = evidence.orders, require_times(evidence.orders.time)
    last = np.full(len(orders.users), -np.inf)
    np.maximum.at(last, orders.user, time)
    return np.asarray(last[orders.user])


def _refits(time: Floats) -> tuple[Floats, str]:
    """Return when a static method is refitted, and the same in words. The results have no say in it."""
    moments = np.unique(time)
    if len(moments) <= _MAX_REFITS:
        return moments, "before each moment"
    least = np.ptp(moments) / _MAX_REFITS
    if least < 1 / 2:
        step = math.ceil(len(moments) / _MAX_REFITS)
        return moments[::step], f"every {step:,} moments"
    days = next((days for days in _USUAL_INTERVALS if days > least), _YEAR * math.ceil(least / _YEAR))
    firsts = np.unique((moments - moments[0]) // days, return_index=True)[1]
    return moments[firsts], f"every {counted(days, 'day')}"


def _three_way(games: Comparisons, win: Floats, tie: Floats, loss: Floats) -> float:
    """A share other than 0, ½ or 1 is partly a tie and partly the nearer result."""
    of_win, of_loss = np.maximum(2 * games.outcome - 1, 0), np.maximum(1 - 2 * games.outcome, 0)
    logs = np.log(np.maximum([win, tie, loss], MIN_CHANCE))
    losses = -(of_win * logs[0] + (1 - of_win - of_loss) * logs[1] + of_loss * logs[2])
    return float(np.average(losses, weights=games.weight))
