"""The timed engine: a filter and some games in, a posterior out. Newer games take the same way."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.settings import Method
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence
from prefrank.evidence.origin import origin_of
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.engines.timed.filter import Filter
from prefrank.leaderboard.engines.timed.schedule import dated_games
from prefrank.leaderboard.engines.timed.state import LAST, MOMENTS
from prefrank.leaderboard.observations.graph import Graph, Remark, games_played, largest_first
from prefrank.leaderboard.observations.lists import Lists
from prefrank.leaderboard.posterior.assembly import centred
from prefrank.leaderboard.posterior.covariance import Covariance
from prefrank.leaderboard.posterior.pair_totals import PairTotals
from prefrank.leaderboard.posterior.posterior import CellEvidence, Posterior
from prefrank.leaderboard.posterior.record import Record, games_of_both, latest_games
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.components import components

_IDLE_SHARE, _IDLE_DAYS = 0.25, 365
"""An item has no recent games after a whole season away, or after this share of a shorter record."""
_MIN_IDLE_MOMENTS = 10
"""Where events are rare, such as one a year, to miss a few is not to have stopped."""
_MIN_CHANCE = 1e-12


def filtered(
    method: Method, before: Filter, evidence: Evidence, games: Comparisons, earlier: Posterior | None = None
) -> Posterior:
    """Pass games through a filter, which is blank unless it is that of the ``earlier`` posterior."""
    after, chances = before.after(games)
    terms, rows = after.terms, TermRows.of_games(games)
    graph = _graph(after, evidence, games, earlier)
    mean, variance, shared = after.standing()
    mean, covariance, cells = centred(terms, mean, graph.group >= 0), None, None
    if variance is not None:
        covariance = _covariance(after, graph, mean, variance, shared)
    if variance is not None and len(terms.cells):
        offsets = slice(len(terms.items), terms.first_effect)
        played = games.weight @ abs(terms.coded(rows).matrix[:, offsets].sign())
        if earlier is not None and earlier.cells is not None:
            played[terms.places_of(earlier.terms)[1]] += earlier.cells.games
        information = np.maximum(1 / variance[offsets] - 1 / after.settings["offset_variance"], 1e-9)
        unshrunk = mean[offsets] / variance[offsets] / information
        cells = CellEvidence(after.settings["offset_variance"] ** 0.5, played, unshrunk, information)
    log_likelihood = -float(games.weight @ game_losses(games.outcome, chances))
    return Posterior(
        method,
        terms,
        mean,
        _record(after, graph, mean, evidence, games, chances, earlier),
        tuple(graph.warnings()),
        after.ties,
        covariance,
        prior_is_learnt=True,
        cells=cells,
        timeline=after,
        log_likelihood=log_likelihood + ((earlier and earlier.log_likelihood) or 0),
        converged=True,
    )


def filtered_further(before: Filter, posterior: Posterior, evidence: Evidence) -> Posterior:
    """Pass newer games through a posterior's filter. A late result may be from its last day."""
    games, record = dated_games(evidence, posterior.method.name), posterior.record
    assert games.time is not None
    last_time, first_time = before.last_time or 0.0, float(games.time.min())
    knows_the_day = record.has_every_game_since(np.floor(last_time))
    if first_time <= last_time and not (knows_the_day and first_time >= np.floor(last_time)):
        last, first = (as_dates(np.array([time]))[0] for time in (last_time, first_time))
        raise PrefrankError(
            f"The model has the games up to {last}, and the new ones start at {first}. Give only later "
            "games, or fit all of them again."
        )
    if first_time <= last_time and record.recent is not None:
        old, new = (
            each.table().select(pl.col("a", "b").cast(pl.String), "outcome", "time")
            for each in (record.recent, games)
        )
        for a, b, _, time in new.join(old, on=new.columns, how="semi").head(1).rows():
            raise PrefrankError(
                f"The model already has {quoted(a)} against {quoted(b)} on {time:%Y-%m-%d}, with the same "
                "result. Give only new games or, if they did meet twice, fit all the games again."
            )
    return filtered(posterior.method, before, evidence, games, posterior)


def game_losses(outcome: Floats, chances: Floats) -> Floats:
    """Return each game's log loss from the chances of a win and a loss. Without draws, a tie is half."""
    win, loss = chances[:, 0], chances[:, 1]
    drawn = 1 - win - loss
    given = np.where(outcome == 1, win, np.where(outcome == 0, loss, drawn))
    losses: Floats = -np.log(np.maximum(given, _MIN_CHANCE))
    if (shared := np.flatnonzero((outcome % 1 > 0) & ((outcome != 0.5) | (drawn < 1e-9)))).size:
        share, logs = outcome[shared], np.log(np.maximum(chances[shared, :2], _MIN_CHANCE))
        losses[shared] = -share * logs[:, 0] - (1 - share) * logs[:, 1]
    return losses


def _graph(after: Filter, evidence: Evidence, games: Comparisons, earlier: Posterior | None) -> Graph:
    """Find the groups, and mark who has been idle and who has only ever played with one team-mate."""
    terms, count, rows = after.terms, len(after.terms.items), TermRows.of_games(games)
    members, new = terms.members(rows), terms.items.find(rows.players.values)
    of_sides = games_played(games) if isinstance(evidence, Comparisons) else Lists.of(evidence).graph().games
    played, together = np.zeros(count), np.zeros(count, np.bool_)
    played[new] = of_sides if games.roster is None else of_sides @ games.roster.matrix()
    first, second = np.repeat(members.indices[members.indptr[:-1]], np.diff(members.indptr)), members.indices
    if games.roster is not None:
        together[new] = Graph.of_games(games).of_players(games.roster).remarks == Remark.INSEPARABLE
    if earlier is not None:
        old, record = terms.places_of(earlier.terms)[0], earlier.record
        played[old] += record.games
        together[old] = record.remarks == Remark.INSEPARABLE
        linked = record.group >= 0
        first, second = np.append(first, count + record.group[linked]), np.append(second, old[linked])
    links = csr_array((np.ones(len(first)), (first, second)), (2 * count, 2 * count))
    group = largest_first(components(links, "weak")[1][:count], after.columns[:count, MOMENTS] > 0)
    remarks = np.where(group >= 0, Remark.NONE, Remark.UNRANKED).astype(np.int8)
    moments = np.unique(after.trail_time)
    idle = min(_IDLE_SHARE * np.ptp(moments), _IDLE_DAYS)
    recent = min(moments[-1] - idle, moments[-min(_MIN_IDLE_MOMENTS, len(moments))])
    if together.any():
        # Those who entered together and have had the same games ever since are in the same state.
        _, alike, sizes = np.unique(
            after.columns[:count].round(11), axis=0, return_inverse=True, return_counts=True
        )
        remarks[together & (sizes[alike.ravel()] > 1)] = Remark.INSEPARABLE
    remarks[(group >= 0) & (after.columns[:count, LAST] < recent)] = Remark.IDLE
    if gone := int((remarks == Remark.IDLE).sum()):
        note(
            f"{counted(gone, 'item')} had no recent games. Whoever has been away for over a year is listed "
            f"last, without a rank; {option('active_since')} chooses another date."
        )
    return Graph(terms.items, played, group, remarks, True)


def _covariance(after: Filter, graph: Graph, mean: Floats, variance: Floats, shared: Floats) -> Covariance:
    count, settings, group = len(graph.items), after.settings, np.maximum(graph.group, 0)
    # The filter takes team-mates as independent, but no game says how they share their team's strength.
    spread = max(settings["newcomer_variance"], float(mean[:count][graph.group >= 0].var()))
    own = variance.copy()
    own[np.flatnonzero(graph.remarks == Remark.INSEPARABLE)] += spread + settings["form_variance"]
    sums = np.asarray(csr_array((np.ones(count), (group, np.arange(count)))) @ shared)
    factor = np.pad(shared - (sums / np.bincount(group)[:, None])[group], ((0, len(own) - count), (0, 0)))
    between = settings["newcomer_variance"] if group.max() > 0 else 0.0
    return Covariance(own, factor, False, np.pad(group, (0, len(own) - count)), between)


def _record(
    after: Filter,
    graph: Graph,
    mean: Floats,
    evidence: Evidence,
    games: Comparisons,
    chances: Floats,
    earlier: Posterior | None,
) -> Record:
    """What a pair was expected to score is the sum of the forecasts before its games."""
    terms = after.terms
    totals, origin, recent = PairTotals.none(), origin_of(evidence), latest_games(games, None)
    if games.roster is None:
        code, expected = terms.items.find(games.items.values), (1 + chances[:, 0] - chances[:, 1]) / 2
        recoded = replace(games, items=terms.items, a=code[games.a], b=code[games.b])
        totals = PairTotals.of_games(recoded, mean[: len(terms.items)], expected.__getitem__)
    if earlier is not None:
        record, origin = earlier.record, earlier.record.origin.followed_by(origin)
        totals = record.pairs.followed_by(totals, terms.places_of(earlier.terms)[0])
        recent = (
            latest_games(games_of_both(record.recent, games), record.recent_since)
            if record.recent is not None
            else {}
        )
    last_played = after.columns[: len(terms.items), LAST].copy()
    return Record(graph.games, graph.group, graph.remarks, totals, origin, last_played, **recent)
