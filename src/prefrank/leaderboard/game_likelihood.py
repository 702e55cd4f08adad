"""The Bradley-Terry likelihood of comparisons, with effects and with Davidson's ties."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from scipy.sparse import coo_array, csr_array

from prefrank.arrays import Codes, Floats
from prefrank.evidence import Comparisons
from prefrank.leaderboard.likelihood import Expansion, Likelihood, Spread, spread_of_clusters
from prefrank.leaderboard.odds import TIE, effect_column, outcome_chances
from prefrank.messages import PrefrankError
from prefrank.numerics.threads import map_blocks, spans

_LARGEST_WEIGHT = 1e30
_BLOCK_ROWS = 32_768
_MOST_UNTHREADED = 1_500_000

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


@dataclass(eq=False)
class GameLikelihood(Likelihood):
    """A row has the log-odds η = x_a − x_b + z·β, and the loss log(e^(η/2) + e^(−η/2) + ν) − (y − ½)η.

    A tie takes log ν off the loss. Without the tie effect ν is 0, and a tie is half a win. ``columns`` holds
    each z as a row, divided by its entry of ``scales``. The tie effect, if there is one, comes last.
    """

    games: Comparisons
    weight: Floats
    columns: Floats
    scales: Floats
    effect_names: tuple[str, ...]

    def __post_init__(self) -> None:
        cluster = self.games.cluster
        self.item_count = len(self.games.items)
        self.clusters = None if cluster is None else int(np.count_nonzero(np.bincount(cluster)))

    @classmethod
    def of(cls, games: Comparisons, effect_names: tuple[str, ...] = ()) -> Self:
        """Bind the model with these effects to the games."""
        linear = [effect_column(games, name) for name in effect_names if name != TIE]
        columns = np.array(linear).reshape(len(linear), len(games))
        # Squares of the raw values could overflow.
        largest = np.maximum(np.abs(columns).max(axis=1, initial=0), 1e-300)
        scales = largest * np.sqrt(np.mean((columns / largest[:, None]) ** 2, axis=1))
        scales[scales == 0] = 1
        return cls(games, games.weight, columns / scales[:, None], scales, effect_names)

    def at(self, parameters: Floats) -> "_GameExpansion":
        return _GameExpansion(self, parameters)

    def widest_gap(self, scores: Floats) -> float:
        return float(np.abs(scores[self.games.a] - scores[self.games.b]).max())

    def redrawn(self, random: np.random.Generator) -> Self:
        cluster = self.games.cluster
        if cluster is not None:
            return replace(self, weight=self.weight * random.exponential(size=cluster.max() + 1)[cluster])
        # A row of weight w is w games, each with a draw of its own; a lighter row is still one game.
        games = np.maximum(self.weight, 1)
        return replace(self, weight=self.weight / games * random.gamma(games))

    def effect_scales(self) -> Floats:
        return np.concatenate((self.scales, np.ones(len(self.effect_names) - len(self.scales))))

    def by_item(self, values: Floats, sign: int = -1) -> Floats:
        """Add each row's value to side a, and ``sign`` times it to side b."""
        a, b = self.for_each(lambda side: _sums(side, values, self.item_count), (self.games.a, self.games.b))
        return a + sign * b

    def for_each(self, work: Callable[[_Part], _Result], parts: Sequence[_Part]) -> list[_Result]:
        """Do the parts of one pass over the games, in threads if there are enough games to repay them."""
        return list(map_blocks(work, parts, None if len(self.games) > _MOST_UNTHREADED else 1))


class _GameExpansion(Expansion):
    def __init__(self, model: GameLikelihood, parameters: Floats) -> None:
        size, count = len(model.games), model.item_count
        self._model = model
        self._residual, self._bend = np.empty(size), np.empty(size)
        self._tie_residual: Floats | None = None
        if TIE in model.effect_names:
            self._tie_residual, self._tie, self._lean = np.empty(size), np.empty(size), np.empty(size)
        # Blocks keep the temporary arrays in the cache.
        self.loss = sum(
            model.for_each(lambda rows: self._fill(parameters, rows), spans(size, _BLOCK_ROWS)), 0.0
        )
        self.gradient = self._gather(model.weight * self._residual, self._tie_residual)
        self._own = model.by_item(self._bend, 1)
        self.diagonal = np.concatenate((self._own, self._border[:, count:].diagonal()))

    def _fill(self, parameters: Floats, rows: slice) -> float:
        """Store the derivatives of these rows, and return their loss."""
        model, games = self._model, self._model.games
        outcome, weight = games.outcome[rows], model.weight[rows]
        log_odds = parameters.take(games.a[rows]) - parameters.take(games.b[rows])
        if len(model.columns):
            log_odds += parameters[model.item_count :][: len(model.columns)] @ model.columns[:, rows]
        if self._tie_residual is not None:
            win, loss, tie, normaliser = outcome_chances(log_odds, parameters[-1])
            tied = outcome == 0.5
            self._tie[rows], self._lean[rows] = tie, (win - loss) / 2
            self._residual[rows] = self._lean[rows] - (outcome - 0.5)
            self._tie_residual[rows] = np.where(tied, -(win + loss), tie)
            self._bend[rows] = weight * (win * loss + tie * (win + loss) / 4)
            return float(weight @ (normaliser - (outcome - 0.5) * log_odds - tied * parameters[-1]))
        # All from the underdog's side, whose small chance would be lost in 1 − p.
        distance = np.abs(log_odds)
        odds = np.exp(-distance)
        upset = np.abs((log_odds >= 0) - outcome)
        chance = odds / (1 + odds)
        self._residual[rows] = (upset - chance) * np.copysign(1.0, log_odds + 0.0)
        self._bend[rows] = weight * chance * (1 - chance)
        return float(weight @ (np.log1p(odds) + upset * distance))

    def times(self, vector: Floats) -> Floats:
        count = self._model.item_count
        scores = vector[:count]
        forward, reverse = self._model.for_each(lambda links: links @ scores, self._links)
        image = self._own * scores - forward - reverse
        if count == len(vector):
            return np.asarray(image)
        return np.concatenate((image + vector[count:] @ self._border[:, :count], self._border @ vector))

    def matrix(self) -> Floats:
        count, links = self._model.item_count, self._links[0].toarray()
        matrix = np.diag(self.diagonal)
        matrix[:count, :count] -= links + links.T
        matrix[count:], matrix[:, count:] = self._border, self._border.T
        return matrix

    def dispersion(self) -> float:
        """Half wins vary less than a coin does, by the ratio Σ(y − p)² / Σp(1 − p).

        Each parameter adds the variance that fitting it takes out of the residuals, so that a handful of
        ties cannot pass for certainty.
        """
        model, outcome = self._model, self._model.games.outcome
        if TIE in model.effect_names or not ((outcome > 0) & (outcome < 1)).any():
            return 1.0
        fitted = np.count_nonzero(self.diagonal) / model.weight.sum()
        return min(1.0, float(model.weight @ self._residual**2 / self._bend.sum() + fitted))

    def spread(self) -> Spread:
        model, games = self._model, self._model.games
        if games.cluster is None:
            piece, weight = np.arange(len(games), dtype=np.int32), np.sqrt(model.weight)
        else:
            piece, weight = games.cluster, model.weight
        pull = weight * self._residual
        values = [pull, -pull, *(model.columns * pull)]
        values += [] if self._tie_residual is None else [weight * self._tie_residual]
        places = [
            games.a,
            games.b,
            *(np.full_like(games.a, k) for k in range(model.item_count, len(self.gradient))),
        ]
        shape = (int(piece.max()) + 1, len(self.gradient))
        pieces = csr_array(
            (np.concatenate(values), (np.tile(piece, len(values)), np.concatenate(places))), shape
        )
        if games.cluster is None:
            squares = model.by_item(self._bend**2 / model.weight, 1)
            return Spread(pieces, self._own**2 / np.where(squares > 0, squares, 1), float(model.weight.sum()))
        cells = (np.tile(piece, 2), np.concatenate(places[:2]))
        return spread_of_clusters(
            pieces, csr_array((np.tile(self._bend, 2), cells), (shape[0], model.item_count))
        )

    def shake(self, random: np.random.Generator, dispersion: float) -> Floats:
        noise = np.sqrt(dispersion * self._bend) * random.standard_normal(len(self._bend))
        return self._gather(noise, None if self._tie_residual is None else np.zeros_like(noise))

    def _gather(self, pull: Floats, tie_pull: Floats | None) -> Floats:
        """Turn each row's weighted derivative by η, and its plain one by log ν, into a gradient."""
        model = self._model
        tie = [] if tie_pull is None else [model.weight @ tie_pull]
        return np.concatenate((model.by_item(pull), model.columns @ pull, tie))

    @cached_property
    def _links(self) -> tuple[coo_array, coo_array]:
        games, shape = self._model.games, (self._model.item_count,) * 2
        return coo_array((self._bend, (games.a, games.b)), shape), coo_array(
            (self._bend, (games.b, games.a)), shape
        )

    @cached_property
    def _border(self) -> Floats:
        """The rows of the Hessian that belong to the effects."""
        model = self._model
        mixed = None if self._tie_residual is None else -self._lean * self._tie
        rows = [self._gather(self._bend * z, None if mixed is None else mixed * z) for z in model.columns]
        if mixed is not None:
            rows.append(self._gather(model.weight * mixed, self._tie * (1 - self._tie)))
        return np.array(rows).reshape(len(rows), len(self.gradient))


def _sums(item: Codes, values: Floats, count: int) -> Floats:
    # np.bincount would first copy the codes into a wider type.
    sums = np.zeros(count)
    np.add.at(sums, item, values)
    return sums


def check_weights(games: Comparisons) -> None:
    """Refuse weights so far from a count of games that sums of their squares would overflow."""
    if len(games) and not 1 / _LARGEST_WEIGHT <= games.weight.min() <= games.weight.max() <= _LARGEST_WEIGHT:
        raise PrefrankError(
            f"A weight counts games, and must lie between {1 / _LARGEST_WEIGHT:g} and {_LARGEST_WEIGHT:g}. "
            f"These run from {games.weight.min():g} to {games.weight.max():g}: rescale them."
        )
