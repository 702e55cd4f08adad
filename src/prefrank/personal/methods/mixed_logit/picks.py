"""Each respondent's picks as dense arrays, and the expected slope and curvature of their log-likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Choices
from prefrank.numerics.groups import group_starts, rows_of_groups
from prefrank.numerics.threads import spans
from prefrank.personal.utilities import design_rows

MAX_CELLS = 200_000_000
"""The limit on options × weights, which are held as a dense array of 8 bytes each."""

# A block of this many utilities stays in a processor's cache.
_UTILITIES_IN_A_BLOCK = 100_000
_MAX_EXPONENT = 100.0


def normal_draws(size: int, pairs: int, seed: int = 0) -> Floats:
    """Return ``size`` rows of draws in opposite pairs, with the first three moments of N(0, I) exactly."""
    pairs = max(pairs, size + size // 4)
    random = np.random.default_rng(seed)
    quantiles = ndtri(0.5 + (np.arange(pairs) + 0.5) / (2 * pairs))
    half = random.permuted(np.tile(quantiles, (size, 1)), axis=1) * random.choice((-1, 1), (size, pairs))
    left, _, right = np.linalg.svd(half, full_matrices=False)
    half = left @ right * np.sqrt(pairs)
    return np.hstack((half, -half))


@dataclass(frozen=True)
class PickBlock:
    """Respondents with about as many picks and options, padded to one shape.

    ``gaps[u, t, j]`` is the design row of a passed-over option less that of the pick. ``shown`` is 0 where
    there is no such option, and ``weight`` where there is no such pick.
    """

    users: Offsets
    gaps: Floats
    shown: Floats
    weight: Floats

    def slope_and_curvature(self, drawn: Floats) -> tuple[Floats, Floats]:
        """Average the gradient and minus the Hessian over ``drawn[u, :, s]``, draws of each one's weights."""
        count, _, _, size = self.gaps.shape
        flat, draws = self.gaps.reshape(count, -1, size), drawn.shape[2]
        chance = (flat @ drawn).reshape(*self.shown.shape, draws)
        np.exp(np.minimum(chance, _MAX_EXPONENT, out=chance), out=chance)
        chance *= self.shown[..., None]
        chance /= 1 + chance.sum(axis=2, keepdims=True)
        weight = self.weight[..., None] / draws
        mean = chance @ np.ones(draws) * weight
        shared = chance @ chance.swapaxes(2, 3) * weight[..., None]
        spread = (mean[..., None] * self.gaps - shared @ self.gaps).reshape(flat.shape)
        return -(mean.reshape(count, 1, -1) @ flat)[:, 0], flat.swapaxes(1, 2) @ spread


def pick_blocks(choices: Choices, weight: Floats, basis: Floats, draws: int) -> list[PickBlock]:
    """Lay out the picks of the best and, with the signs reversed, those of the worst of the rest.

    A respondent's padding depends on their own picks alone, and so do the last digits of their results.
    """
    assert choices.user is not None
    task, chosen, users = choices.task, choices.chosen, len(choices.users or ())
    best, worst = np.flatnonzero(chosen > 0), np.flatnonzero(chosen < 0)
    worst = worst[np.diff(choices.starts)[task[worst]] > 2]
    picked = np.sort(np.concatenate((best, worst)))
    pick, option = rows_of_groups(choices.starts, task[picked])
    is_rival = (option != picked[pick]) & (chosen[option] <= 0)
    pick, option = pick[is_rival], option[is_rival]
    owner = choices.user[task[picked]]
    first_pick, first_rival = group_starts(owner, users), group_starts(pick, len(picked))
    widths = np.ones(users, dtype=np.int64)
    np.maximum.at(widths, owner, np.diff(first_rival))
    shapes = np.column_stack((_rounded_up(np.diff(first_pick)), _rounded_up(widths)))
    if (cells := int(shapes.prod(axis=1).sum()) * len(basis)) > MAX_CELLS:
        raise PrefrankError(
            f"mixed-logit would hold {cells:,} numbers for these picks, and its limit is {MAX_CELLS:,}. "
            "Fit a sample of the users, and add the rest with `fit --new`. For long lists, use "
            "ordinal-factors."
        )

    def block(members: Offsets, length: int, width: int) -> PickBlock:
        member, own = rows_of_groups(first_pick, members)
        position, rows = rows_of_groups(first_rival, own)
        turn, of_row = own - first_pick[members][member], picked[own][position]
        at = member[position], turn[position], rows - first_rival[own][position]
        shown, weights = np.zeros((len(members), length, width)), np.zeros((len(members), length))
        gaps = np.zeros((*shown.shape, len(basis)))
        rival, taken = (design_rows(choices, each, len(basis)) for each in (option[rows], of_row))
        shown[at], weights[member, turn] = 1, weight[task[picked[own]]]
        gaps[at] = (rival - taken) * chosen[of_row, None]
        return PickBlock(members, gaps @ basis, shown, weights)

    blocks = []
    distinct, kind = np.unique(shapes, axis=0, return_inverse=True)
    for number, (length, width) in enumerate(distinct):
        alike = np.flatnonzero(kind.ravel() == number)
        size = max(1, _UTILITIES_IN_A_BLOCK // (length * width * draws))
        blocks += [block(alike[span], length, width) for span in spans(len(alike), size)]
    return blocks


def _rounded_up(counts: Offsets) -> Offsets:
    """Round to three binary digits, so that there are few shapes and under a quarter of one is padding."""
    step = 2 ** np.maximum(np.frexp(counts)[1] - 3, 0)
    return np.asarray(np.maximum(-(-counts // step) * step, 1))
