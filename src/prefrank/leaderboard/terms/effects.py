"""Which effects a model of games gets: the first side's advantage, an extra player, and covariates."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.spelling import set_to
from prefrank.evidence import Comparisons
from prefrank.leaderboard.terms.rows import ADVANTAGE, BUILT_IN_EFFECTS, EXTRA_PLAYER, TIE, TermRows
from prefrank.numerics.components import components

Advantage = Literal["auto"] | bool

_NEARLY_EVERY_GAME = 0.95
"""The most biased judge that we have seen, GPT-3.5, picks the first side in 86% of its verdicts."""
_MIN_REVERSED_SHARE = 0.1
"""Reversed pairs, as a share of what random sides would give. Sides 95% one way still give a fifth."""
_MIN_EXPECTED_REVERSALS = 5
"""When this many are expected, random sides show none in under 1% of files."""
_SAMPLED_ROWS = 200_000


def effects_of(games: Comparisons, advantage: Advantage) -> tuple[tuple[str, ...], list[str]]:
    """Return the effects to fit, and a warning for each that was asked for and has no finite estimate."""
    for name in set(BUILT_IN_EFFECTS).intersection(games.covariate_names):
        raise PrefrankError(f"{quoted(name)} names a built-in effect. Rename that covariate's column.")
    if advantage is True and not games.sided:
        raise without_sides("a winner and a loser")
    rows = TermRows.of_games(games)
    asked = (ADVANTAGE,) * (advantage is True) + games.covariate_names
    diverging = [effect for effect in asked if _predicts_every_result(games, rows, effect)]
    effects = (EXTRA_PLAYER,) * bool(games.roster is not None and rows.column(EXTRA_PLAYER).any())
    effects += (ADVANTAGE,) * (advantage == "auto" and has_an_advantage(games))
    return effects + tuple(e for e in asked if e not in diverging), [left_out(e) for e in diverging]


def without_sides(given: str) -> PrefrankError:
    """Return the refusal of an advantage in evidence that has only what is ``given``."""
    return PrefrankError(
        f"advantage needs to know which side came first or was at home, and this has {given}. "
        "Give the columns a, b and an outcome, or leave advantage out."
    )


def effect_title(effect: str) -> str:
    """Name an effect at the start of a sentence."""
    return f"The {effect} effect" if effect in BUILT_IN_EFFECTS else f"The covariate {quoted(effect)}"


def why_it_diverges(effect: str) -> str:
    """Say why an effect has no finite estimate."""
    if effect == TIE:
        return "it needs some games that are ties and some that are not"
    if effect == ADVANTAGE:
        return "the same side wins every game in which it plays a part"
    return "it predicts the winner without fail wherever it plays a part"


def left_out(effect: str) -> str:
    """Return the warning for an effect that has no finite estimate."""
    return f"{effect_title(effect)} has no finite estimate, and was left out: {why_it_diverges(effect)}."


def sides_tell_of_strength(games: Comparisons) -> str:
    """Return why the side may reflect the item's strength, or nothing if it does not seem to.

    An advantage would then soak up real differences, and the intervals would miss them.
    """
    decided = games.weight * (games.outcome != 0.5) * TermRows.of_games(games).has_first_side
    if abs(decided @ (games.outcome - 0.5)) > (_NEARLY_EVERY_GAME - 0.5) * decided.sum():
        return "one side wins nearly every game, as when the winner is typed first"
    if not says_who_is_at_home(games) and _follows_a_fixed_order(games):
        return "hardly any pair is seen both ways round, as when a baseline or the higher seed comes first"
    return ""


def says_who_is_at_home(games: Comparisons) -> bool:
    """Say whether the headers, or a flag for neutral ground, make side a the home side."""
    return games.at_home or games.neutral is not None


def has_an_advantage(games: Comparisons) -> bool:
    """Say whether the first side gets an advantage by default, and note why if it does not."""
    if not np.any(TermRows.of_games(games).has_first_side) or (games.outcome == 0.5).all():
        return False
    if reason := sides_tell_of_strength(games):
        note(
            f"The first side gets no advantage, because {reason}. {set_to('advantage', True)} would fit one."
        )
    return not reason


def _predicts_every_result(games: Comparisons, rows: TermRows, effect: str) -> bool:
    column = rows.column(effect)
    agreement = (np.sign(column) * (games.outcome - 0.5))[column != 0]
    return bool(len(agreement) and (np.all(agreement == 0.5) or np.all(agreement == -0.5)))


def _follows_a_fixed_order(games: Comparisons) -> bool:
    """Look at the pairs that met more than once or, where those are few, for cycles from side a to side b."""
    count = len(games.items)
    # A sample of the items keeps their pairs whole, where a sample of the rows would not.
    kept = int(np.ceil(count * min(1, _SAMPLED_ROWS / len(games)) ** 0.5))
    rows = np.flatnonzero((games.a < kept) & (games.b < kept))
    meetings = csr_array((games.weight[rows], (games.a[rows], games.b[rows])), (kept, kept))
    by_chance = np.maximum(1 - 2 ** (1 - (meetings + meetings.T).data), 0).sum() / 2
    if by_chance >= _MIN_EXPECTED_REVERSALS:
        return bool((meetings * meetings.T).nnz / 2 < _MIN_REVERSED_SHARE * by_chance)
    if kept < count and _share_in_cycles(meetings) > 0:
        return False
    return (
        _share_in_cycles(csr_array((games.weight, (games.a, games.b)), (count, count))) < _MIN_REVERSED_SHARE
    )


def _share_in_cycles(meetings: csr_array) -> float:
    part, links = components(meetings, "strong")[1], meetings.tocoo()
    return float(links.data @ (part[links.row] == part[links.col]) / max(links.data.sum(), 1e-300))
