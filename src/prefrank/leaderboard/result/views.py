"""A leaderboard's answers to what a reader asks of it: its table, and one item against another."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags
from prefrank.core.messages import PrefrankError, counted, quoted, warn
from prefrank.core.spelling import columns, option, set_to, spelled
from prefrank.leaderboard.inference.connectivity import NOTES, Remark
from prefrank.leaderboard.inference.covariance import Covariance, multiplier
from prefrank.leaderboard.inference.effects import ADVANTAGE
from prefrank.leaderboard.result.matchup import Matchup, explain, votes_to_settle
from prefrank.leaderboard.result.next_pairs import check_whole
from prefrank.leaderboard.result.scales import Scale
from prefrank.leaderboard.result.standings import Standings
from prefrank.reading.cells.dates import day_of

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard

_MOST_LOG_ODDS = 50


@dataclass(frozen=True)
class View:
    """The arguments of ``Leaderboard.table``."""

    scale: Scale = "logit"
    anchor: tuple[object, float] | None = None
    level: float = 0.95
    top: int | None = None
    min_games: float | None = None
    active_since: object = None
    chance_of_top: int | None = None

    def __post_init__(self) -> None:
        if self.anchor is not None and (not isinstance(self.anchor, tuple | list) or len(self.anchor) != 2):
            raise PrefrankError(
                f'anchor is an item and its value, such as ("oak", 0), not {quoted(self.anchor)}.'
            )
        for name in ("top", "chance_of_top"):
            if getattr(self, name) is not None:
                check_whole(getattr(self, name), option(name))
        if self.min_games is not None and not (isinstance(self.min_games, Real) and self.min_games >= 0):
            raise PrefrankError(
                f"{option('min_games')} must be a number from 0 up, not {quoted(self.min_games)}."
            )


def table(board: "Leaderboard", view: View) -> pl.DataFrame:
    """Return the overall rows, followed by those of each category."""
    if view.chance_of_top is not None and board._covariance is None:
        raise PrefrankError(
            f"{option('chance_of_top')} needs intervals, and {board.method.name} gives none. Use "
            f"bradley-terry."
        )
    held = None if view.anchor is None else (ranked_code(board, view.anchor[0]), view.anchor[1])
    if held is not None and view.scale == "logit" and abs(held[1]) > _MOST_LOG_ODDS:
        warn(
            f"The scores are in log-odds, where {held[1]:g} is far out. If it is an Elo rating, add "
            f"{option('scale', 'elo')}."
        )
    shown = _shown(board, view)

    def rows(standings: Standings, shown: Flags) -> pl.DataFrame:
        found = standings.table(shown, view.scale, held, view.level, view.chance_of_top, board.method.seed)
        return found if view.top is None else found.head(min(view.top, len(found)))

    overall, categories = rows(board._standings, shown), board._categories
    if categories is None:
        return overall
    names = categories.names.values
    parts = [overall.select(pl.lit(None, names.dtype).alias("category"), pl.all())]
    for code in range(len(names)):
        standings = within(board, code, view.level)
        found = rows(standings, shown & (standings.games > 0))
        parts.append(found.select(pl.lit(names[code], names.dtype).alias("category"), pl.all()))
    return pl.concat(parts, how="vertical_relaxed")


def within(board: "Leaderboard", category: int, level: float) -> Standings:
    """Return the standings in one category, with a remark on each item that differs there."""
    assert board._categories is not None
    scores, games, covariance = board._categories.within(category, board._scores)
    item, departure = board._categories.departures(category)
    remarks, clear = board._remarks.copy(), np.abs(departure) > multiplier(level, covariance.freedom)
    remarks[item[clear]] = np.where(departure[clear] > 0, Remark.STRONGER_HERE, Remark.WEAKER_HERE)
    return replace(board._standings, scores=scores, games=games, remarks=remarks, covariance=covariance)


def matchup(
    board: "Leaderboard", a: object, b: object, level: float, advantage: bool, category: object
) -> Matchup:
    """Set one item against another, overall or within a category."""
    pair, effects = np.array([ranked_code(board, a), ranked_code(board, b)], dtype=np.int32), board._effects
    if pair[0] == pair[1]:
        raise PrefrankError(f"Both sides are {quoted(a)}. Name two different items.")
    if board._group[pair[0]] != board._group[pair[1]]:
        raise PrefrankError(
            f"{quoted(a)} and {quoted(b)} are in groups that never meet, so the evidence holds no chance for "
            f"one against the other. Add games between the groups: {spelled('prefrank next', 'next_pairs')} "
            f"suggests some."
        )
    if (bonus := effects.value(ADVANTAGE) if advantage else 0.0) is None:
        raise PrefrankError(
            f"This leaderboard has no advantage effect. Fit it with {set_to('advantage', True)}."
        )
    standings, gap, facts = board._standings, float(board._log_odds(pair[:1], pair[1:])[0]), []
    if category is not None:
        if board._categories is None:
            raise PrefrankError(f"This leaderboard has no categories. Name their column with {option('by')}.")
        standings = within(board, board._categories.names.code(category, "category"), level)
        gap = float(standings.scores[pair[0]] - standings.scores[pair[1]])
        facts.append(f"That is within the category {quoted(category)}.")
    chance, tie = (float(part[0]) for part in effects.chances(np.array([gap + bonus])))
    covariance = standings.covariance
    reach = multiplier(level, None if covariance is None else covariance.freedom)
    se = low = high = votes = None
    if covariance is not None:
        of_order, scale_error = standings.for_order
        se, order_se = _error_of_gap(covariance, pair), _error_of_gap(of_order, pair)
        low, high = gap - reach * se, gap + reach * se
        if scale_error and (least := abs(gap) - reach * order_se) > 0:
            # The scale may shrink a clear gap by any factor, but not past zero.
            least *= float(np.exp(-reach * scale_error))
            low, high = (max(low, least), high) if gap > 0 else (low, min(high, -least))
        # Strength that drifts is never settled by more games.
        votes = votes_to_settle(gap, order_se, reach) if board._timeline is None else None
        if votes is not None:
            facts.append(
                f"If the gap stays as it is, about {counted(votes, 'more vote')} between them would settle "
                f"it."
            )
        elif low <= 0 <= high and board._timeline is None:
            facts.append("They are so close that no practical number of votes would settle it.")
    if effects.models_ties:
        facts.append(f"The chance counts a tie ({tie:.1%} of games) as half a win.")
    if ADVANTAGE in effects.names:
        facts.append(
            "The chance includes the first side's advantage." if advantage else "The ground is neutral."
        )
    facts += _head_to_head(board, pair) if category is None else []
    for code in pair[standings.remarks[pair] != Remark.NONE]:
        facts.append(
            f"Note on {quoted(board._items.text[int(code)])}: {NOTES[Remark(standings.remarks[code])]}."
        )
    if covariance is not None and not covariance.exact and board._timeline is None:
        facts.append("The interval is approximate.")
    first, second = board._items.take(pair)
    explanation = explain(a, b, chance, gap, low, high, level, facts)
    return Matchup(
        first, second, chance, tie if effects.models_ties else None, gap, se, low, high, explanation, votes
    )


def _error_of_gap(covariance: Covariance, pair: Codes) -> float:
    matrix = covariance.among(pair)
    return float(np.sqrt(max(matrix.trace() - 2 * matrix[0, 1], 0)))


def ranked_code(board: "Leaderboard", item: object) -> int:
    """Return the code of an item, which must have a score."""
    code = board._items.code(item)
    if board._group[code] < 0:
        raise PrefrankError(f"{quoted(item)} is unranked, since no game of it counts. Name another item.")
    return code


def reliability(board: "Leaderboard", view: View | None = None) -> float | None:
    """Return the reliability among the items that a view shows, without those who have stopped playing."""
    among = np.ones(len(board._items), np.bool_) if view is None else _shown(board, view)
    if board._timeline is not None:
        among &= board._remarks != Remark.FADED
    standings = replace(board._standings, group=np.where(among, board._group, -1).astype(np.int32))
    return standings.reliability(board.prior) if standings.ranked.any() else None


def _shown(board: "Leaderboard", view: View) -> Flags:
    shown = board._games >= (view.min_games or 0)
    if view.active_since is not None:
        if board._last_played is None:
            raise PrefrankError(
                f"{option('active_since')} needs to know when each item played. Fit evidence that has times, "
                f"naming their column with {columns(time='NAME')} if need be."
            )
        shown &= board._last_played >= day_of(view.active_since, option("active_since"))
    return shown


def _head_to_head(board: "Leaderboard", pair: Codes) -> list[str]:
    pairs, facts = board._pairs, []
    for row in np.flatnonzero((pairs.a == pair.min()) & (pairs.b == pair.max())):
        games, ties = pairs.games[row], pairs.ties[row]
        wins = (pairs.wins[row] if pair[0] < pair[1] else games - pairs.wins[row]) - ties / 2
        won, tied, lost = (f"{round(part, 2):z,.10g}" for part in (wins, ties, games - wins - ties))
        facts.append(
            f"Head to head, {board._items.name_some(pair[:1])} won {won}, tied {tied} and lost {lost}."
        )
    return facts
