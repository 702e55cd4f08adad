"""Ratings and comparisons in one form: a value for each item that a user met."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.evidence import Comparisons, Events, Ratings
from prefrank.numerics.groups import group_starts, starts_of_sizes
from prefrank.numerics.threads import run_blocks
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.methods.ordinal_factors.constants import VALUE_OF_A_DISLIKE, VALUE_OF_A_VIEW
from prefrank.personal.methods.ordinal_factors.games_kernels import move_values
from prefrank.personal.methods.ordinal_factors.rows import row_blocks


@dataclass(frozen=True)
class CellGames:
    """Cell ``c`` took ``share`` of ``weight`` games against the cells ``rival[starts[c]:starts[c + 1]]``."""

    starts: Offsets
    rival: Offsets
    share: Floats
    weight: Floats


@dataclass(frozen=True)
class Cells:
    """User ``u``'s cells are ``starts[u]:starts[u + 1]``. ``met`` is the 0/1 matrix of users by items.

    A user whose ratings are all equal has told us nothing about order, and has a row in ``met`` but no
    cells. From ratings, a value is a normal score and exact. From comparisons it is latent: it changes as
    the model is fitted, and ``information`` is the precision that its games give it.
    """

    met: csr_array
    starts: Offsets
    item: Codes
    value: Singles
    games: CellGames | None = None
    information: Singles | None = None

    def follow_games(
        self, users: Floats, items: Floats, noise_precision: float, log_odds_per_unit: float, jitter: Floats
    ) -> None:
        """Move each latent value to where its games and the factors put it, plus ``jitter`` deviations."""
        games, information = self.games, self.information
        assert games is not None
        assert information is not None

        def move(block: slice) -> None:
            move_values(
                self.starts[block.start : block.stop + 1],
                self.item,
                games.starts,
                games.rival,
                games.share,
                games.weight,
                users[block],
                items,
                noise_precision,
                log_odds_per_unit,
                jitter,
                self.value,
                information,
            )

        run_blocks(move, row_blocks(games.starts[self.starts]))


def pattern_matrix(starts: Offsets, item: Codes, item_count: int) -> csr_array:
    """Return the 0/1 matrix of users by items."""
    ones = np.ones(len(item), dtype=np.float32)
    return csr_array((ones, item, starts.astype(np.int32)), shape=(len(starts) - 1, item_count))


def cells_of_views(events: Events) -> Cells:
    """Return cells in which a visitor likes what they viewed or took, and dislikes what they said so of."""
    keys, cell = np.unique(events.user.astype(np.int64) << 32 | events.item, return_inverse=True)
    is_disliked = np.bincount(cell, roles_of_rows(events).is_against, len(keys)) > 0
    starts, item = group_starts(keys >> 32, len(events.users)), keys.astype(np.int32)
    value = np.where(is_disliked, VALUE_OF_A_DISLIKE, VALUE_OF_A_VIEW).astype(np.float32)
    met = pattern_matrix(starts_of_sizes(~is_disliked)[starts], item[~is_disliked], len(events.items))
    return Cells(met, starts, item, value)


def cells_of(evidence: Ratings | Comparisons, stand_in: Floats | None = None) -> Cells:
    """Return the cells of evidence that names its users.

    ``stand_in`` has a value for each user, which replaces their normal scores unless it is NaN.
    """
    item_count = len(evidence.items)
    if isinstance(evidence, Ratings):
        tells_order, scores = evidence.level_counts > 1, evidence.normal_scores()
        if stand_in is not None:
            tells_order |= ~np.isnan(stand_in)
            scores = np.where(np.isnan(stand_in)[evidence.user], scores, stand_in[evidence.user])
        keep = np.repeat(tells_order, np.diff(evidence.starts))
        return Cells(
            pattern_matrix(evidence.starts, evidence.item, item_count),
            starts_of_sizes(np.diff(evidence.starts) * tells_order),
            evidence.item[keep],
            scores.astype(np.float32)[keep],
        )
    assert evidence.user is not None
    row = evidence.user.astype(np.int64) * item_count
    keys, cell = np.unique(np.concatenate((row + evidence.a, row + evidence.b)), return_inverse=True)
    order = np.argsort(cell, kind="stable")
    games = CellGames(
        group_starts(cell, len(keys)),
        np.roll(cell, len(evidence))[order],
        np.concatenate((evidence.outcome, 1 - evidence.outcome))[order],
        np.tile(evidence.weight, 2)[order],
    )
    starts = group_starts(keys // item_count, len(evidence.users or ()))
    item = (keys % item_count).astype(np.int32)
    value, information = np.zeros((2, len(keys)), dtype=np.float32)
    return Cells(pattern_matrix(starts, item, item_count), starts, item, value, games, information)
