"""One item against another: the chance, and how sure the evidence is."""

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, quoted
from prefrank.core.spelling import option, set_to, spelled
from prefrank.leaderboard.answers.arguments import scored_code
from prefrank.leaderboard.answers.categories import Categories
from prefrank.leaderboard.answers.forecasts import chances
from prefrank.leaderboard.observations.graph import NOTES, Remark
from prefrank.leaderboard.observations.outcomes import davidson, game_information
from prefrank.leaderboard.posterior.covariance import Covariance, multiplier
from prefrank.leaderboard.posterior.posterior import Posterior, Standings
from prefrank.leaderboard.terms.rows import ADVANTAGE, TermRows
from prefrank.writing.text import inert

Requirement = Literal["ahead", "not-behind"]

_MAX_VOTES = 1_000_000
"""A round number for more votes than anyone would collect on one pair."""
_MAX_GROWTH = 3.0
"""The largest factor by which the prior's shrinkage of a gap is undone. Past it, the votes say too little."""


@dataclass(frozen=True)
class Matchup:
    """How ``a`` stands to ``b``, as ``Leaderboard.compare`` returns it.

    ``probability`` is the chance that a is preferred, with a tie as half a win, and ``tie`` the chance of a
    tie where the method models it. ``gap`` is a's lead in natural-log odds, and ``se``, ``low`` and
    ``high`` are its error and interval, or None for a method without intervals. ``more_votes`` is about how
    many more games between the two would settle an open question, if the gap stayed as it is. ``mean_a`` and
    ``mean_b`` are the mean marks, where the evidence is marks.
    """

    a: object
    b: object
    probability: float
    tie: float | None
    gap: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    explanation: str = ""
    more_votes: int | None = None
    mean_a: float | None = None
    mean_b: float | None = None

    def meets(self, requirement: Requirement) -> bool:
        """Say whether ``a`` is clearly "ahead", or is "not-behind" by a clear gap."""
        if requirement not in get_args(Requirement):
            raise PrefrankError(f"A requirement is ahead or not-behind, not {quoted(requirement)}.")
        if self.low is None or self.high is None:
            raise PrefrankError(
                "A requirement needs intervals, and this method gives none. Use bradley-terry."
            )
        return self.low > 0 if requirement == "ahead" else self.high >= 0

    def __repr__(self) -> str:
        return inert(self.explanation)


def matchup(
    posterior: Posterior, a: object, b: object, level: float, advantage: bool, category: object
) -> Matchup:
    """Set one item against another, overall or within a category."""
    terms, pair = posterior.terms, _checked_pair(posterior, a, b)
    if advantage and ADVANTAGE not in terms.effects:
        raise PrefrankError(
            f"This leaderboard has no advantage effect. Fit it with {set_to('advantage', True)}."
        )
    no_covariates = dict.fromkeys(terms.covariates, np.zeros(1))
    game = TermRows(1, terms.items, pair[:1], pair[1:], covariates=no_covariates, has_first_side=advantage)
    standings, gap = posterior.standings, float(posterior.log_odds(pair[:1], pair[1:])[0])
    if category is not None:
        if terms.categories is None:
            raise PrefrankError(f"This leaderboard has no categories. Name their column with {option('by')}.")
        code = terms.categories.code(category, "category")
        standings = Categories(posterior).standings(code, level)
        gap = float(standings.scores[pair[0]] - standings.scores[pair[1]])
        game = replace(game, categories=terms.categories, category=np.array([code], np.int32))
    win, tie, _ = (float(part[0]) for part in chances(posterior, game))
    first, second = terms.items.take(pair)
    found = Matchup(first, second, win + tie / 2, None if posterior.ties.model == "half" else tie, gap)
    found = _with_interval(found, posterior, standings, pair, level)
    if posterior.record.mean_marks is not None and category is None:
        mean_a, mean_b = (
            None if math.isnan(mean) else mean for mean in posterior.record.mean_marks[pair].tolist()
        )
        found = replace(found, mean_a=mean_a, mean_b=mean_b)
    facts = [] if category is None else [f"That is within the category {quoted(category)}."]
    facts += _facts(found, posterior, advantage)
    facts += _head_to_head(posterior, pair) if category is None else []
    for code in pair[standings.remarks[pair] != Remark.NONE]:
        facts.append(
            f"Note on {quoted(terms.items.text[int(code)])}: {NOTES[Remark(standings.remarks[code])]}."
        )
    return replace(found, explanation=" ".join([*_verdict(replace(found, a=a, b=b), level), *facts]))


def _checked_pair(posterior: Posterior, a: object, b: object) -> Codes:
    pair = np.array([scored_code(posterior, a), scored_code(posterior, b)], dtype=np.int32)
    if pair[0] == pair[1]:
        raise PrefrankError(f"Both sides are {quoted(a)}. Name two different items.")
    if np.ptp(posterior.record.group[pair]):
        raise PrefrankError(
            f"{quoted(a)} and {quoted(b)} are in groups that never meet, so the evidence holds no chance for "
            f"one against the other. Add games between the groups: {spelled('prefrank next', 'next_pairs')} "
            f"suggests some."
        )
    return pair


def _with_interval(
    found: Matchup, posterior: Posterior, standings: Standings, pair: Codes, level: float
) -> Matchup:
    covariance, gap = standings.covariance, found.gap
    reach = multiplier(level, None if covariance is None else covariance.degrees_of_freedom)
    if covariance is None:
        return found
    of_order, scale_error = standings.for_order
    se, order_se = _error_of_gap(covariance, pair), _error_of_gap(of_order, pair)
    low, high = gap - reach * se, gap + reach * se
    if scale_error and (least := abs(gap) - reach * order_se) > 0:
        # The scale may shrink a clear gap by any factor, but not past zero.
        least *= float(np.exp(-reach * scale_error))
        low, high = (max(low, least), high) if gap > 0 else (low, min(high, -least))
    # Strength that drifts is never settled by more games.
    votes = _votes_to_settle(posterior, pair, gap, order_se, reach) if posterior.timeline is None else None
    return replace(found, se=se, low=low, high=high, more_votes=votes)


def _error_of_gap(covariance: Covariance, pair: Codes) -> float:
    matrix = covariance.among(pair)
    return float(np.sqrt(max(matrix.trace() - 2 * matrix[0, 1], 0)))


def _votes_to_settle(posterior: Posterior, pair: Codes, gap: float, se: float, reach: float) -> int | None:
    """Return how many more games between two items would clear their interval of zero, to two digits."""
    if not 0 < abs(gap) <= reach * se:
        return None
    gaps, ties, record = np.array([gap]), posterior.ties, posterior.record
    curvature = (
        davidson(gaps, gaps, ties.value).second if ties.model == "davidson" else game_information(gaps)
    )
    # The gap's precision is worth so many votes. Those that are mostly ties vary less, and so tell more.
    worth = posterior.dispersion / max(curvature[0], 1e-12) / se**2
    if record.mean_marks is not None:
        worth = min(worth, record.games[pair].min() or worth)
    # The prior has shrunk the gap, which leaves wins unexplained. Further votes would undo about half of it.
    surplus = [record.pairs.surplus(code) * record.games[code] for code in pair]
    unshrunk = gap + (surplus[0] - surplus[1]) / 2 / worth / max(curvature[0], 1e-12)
    # Weights on judges or on time leave wins unexplained too, so the scores' spread bounds the shrinkage.
    kept = 1 - se**2 / (2 * posterior.scores[posterior.standings.scored].var() + 1e-300)
    growth = float(np.clip(unshrunk / gap, 1, 1 / max(kept, 1 / _MAX_GROWTH)))
    votes = worth * max(
        (reach * se) ** 2 / max(growth * gap**2, 1e-12) - 1, ((reach * se / gap) ** 2 - 1) / 4
    )
    return max(math.ceil(float(f"{votes:.2g}")), 1) if votes <= _MAX_VOTES else None


def _verdict(found: Matchup, level: float) -> list[str]:
    chance, gap, low, high = found.probability, found.gap, found.low, found.high
    said = "over 99.9%" if chance > 0.999 else "under 0.1%" if chance < 0.001 else f"{chance:.1%}"
    opening = f"The chance that {quoted(found.a)} is preferred to {quoted(found.b)} is {said}."
    if low is None or high is None:
        return [opening, f"The gap is {gap:+.3f} in log-odds; this method gives no interval for it."]
    leader = quoted(found.a if gap > 0 else found.b)
    verdict = f"{leader} is clearly ahead" if low * high > 0 else "the two cannot yet be told apart"
    return [
        opening,
        f"The gap is {gap:+.3f} in log-odds ({100 * level:g}% interval {low:+.3f} to {high:+.3f}), so "
        f"{verdict}.",
    ]


def _facts(found: Matchup, posterior: Posterior, advantage: bool) -> list[str]:
    facts, is_static = [], posterior.timeline is None
    if found.more_votes is not None:
        more = counted(found.more_votes, "more vote")
        facts.append(f"If the gap stays as it is, about {more} between them would settle it.")
    elif is_static and found.low is not None and found.high is not None and found.low <= 0 <= found.high:
        facts.append("They are so close that no practical number of votes would settle it.")
    if found.mean_a is not None and found.mean_b is not None:
        if posterior.record.marks_are_passes:
            facts.append(f"Their pass rates are {found.mean_a:.1%} and {found.mean_b:.1%}.")
        else:
            facts.append(f"Their mean marks are {found.mean_a:z.4g} and {found.mean_b:z.4g}.")
    if found.tie is not None:
        facts.append(f"The chance counts a tie ({found.tie:.1%} of games) as half a win.")
    if ADVANTAGE in posterior.terms.effects:
        facts.append(
            "The chance includes the first side's advantage." if advantage else "The ground is neutral."
        )
    if is_static and posterior.covariance is not None and not posterior.covariance.exact:
        facts.append("The interval is approximate.")
    return facts


def _head_to_head(posterior: Posterior, pair: Codes) -> list[str]:
    pairs, facts = posterior.record.pairs, []
    for row in np.flatnonzero((pairs.a == pair.min()) & (pairs.b == pair.max())):
        games, ties = pairs.games[row], pairs.ties[row]
        wins = (pairs.wins[row] if pair[0] < pair[1] else games - pairs.wins[row]) - ties / 2
        won, tied, lost = (f"{round(part, 2):z,.10g}" for part in (wins, ties, games - wins - ties))
        facts.append(
            f"Head to head, {posterior.items.name_some(pair[:1])} won {won}, tied {tied} and lost {lost}."
        )
    return facts
