"""Evidence bound to a likelihood, ready for the shared estimation: as games, or as lists."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.evidence import Comparisons, Evidence, Ids, Rankings
from prefrank.leaderboard.inference.connectivity import Graph, games_played
from prefrank.leaderboard.inference.design import Design, ItemDesign, PairDesign, SparseDesign, with_columns
from prefrank.leaderboard.inference.effects import EXTRA_PLAYER, TIE, scaled_columns
from prefrank.leaderboard.inference.judges import Votes, without_own_votes
from prefrank.leaderboard.inference.likelihood import Likelihood
from prefrank.leaderboard.inference.newton import Optimum
from prefrank.leaderboard.inference.sides import cells_of, members, with_offsets
from prefrank.leaderboard.observations.fading import fading, with_faded_items
from prefrank.leaderboard.observations.games import GameExpansion, GameLikelihood
from prefrank.leaderboard.observations.levels import Levels, ListExpansion, orders_of
from prefrank.numerics.groups import ring_pairs

_MOST_JUDGED_PAIRS = 400_000
_LEAST_LIST_WEIGHT = 0.02
_CACHED_ITEMS = 32_768
_MOST_ROWS_FITTED_FROM_ZERO = 30_000


class Problem(ABC):
    """``graph`` is over the items that get scores. ``cells`` say which offsets there are."""

    evidence: Evidence
    graph: Graph
    effects: tuple[str, ...] = ()
    is_clustered: bool
    judges: Ids | None
    judges_are: str | None = "judges"
    """What a warning calls the judges, or None if they are dated races, which nobody judged."""
    has_teams = False
    has_uneven_teams = False
    categories: Ids | None = None
    cells: Offsets = np.zeros(0, dtype=np.int64)
    cell_games: Floats = np.zeros(0)
    games_in_a_row = 1
    """How many games' worth an item gets from one of the things that ``graph.games`` counts."""

    @abstractmethod
    def model(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        """Bind the likelihood, with these effects and with each judge's slope."""

    @abstractmethod
    def votes(self, optimum: Optimum) -> tuple[Votes, Floats]:
        """Set each vote against the other judges' scores. Also return how much each judge judged."""

    def first_guess(self, model: Likelihood) -> Floats:
        """Return where to begin a fit."""
        return np.zeros(model.size)

    def _with_categories(self, players: csr_array, category: Codes | None, weight: Floats) -> csr_array:
        if category is None:
            return players
        self.cells, cell = np.unique(cells_of(players, category), return_inverse=True)
        self.cell_games = np.bincount(cell, np.repeat(weight, np.diff(players.indptr))).astype(np.float64)
        return with_offsets(players, category, self.cells)


class GameProblem(Problem):
    """Comparisons. The plain pair keeps its fast design; teams, categories and slopes get a sparse one."""

    def __init__(self, games: Comparisons, effects: tuple[str, ...], half_life: float | None) -> None:
        self.evidence, self.judges, self.categories = games, games.users, games.categories
        self.graph, self._games = Graph.of_games(games), games
        left = None
        if half_life is not None:
            self._games = games.reweighted(games.weight * fading(games.time, half_life))
            left = games_played(self._games)
        if games.roster is not None:
            self.graph, left = (
                self.graph.of_players(games.roster),
                None if left is None else left @ games.roster.matrix(),
            )
            sizes = np.diff(games.roster.starts)
            self.has_teams, self.has_uneven_teams = True, bool((sizes[games.a] != sizes[games.b]).any())
        self.graph = self.graph if left is None else with_faded_items(self.graph, left)
        self.effects = (EXTRA_PLAYER,) * self.has_uneven_teams + effects
        if len(games.items) > 2 * _CACHED_ITEMS and games.users is None:
            # A pass then meets the second sides in tiles whose scores fit the processor's cache.
            tile = (self._games.b // _CACHED_ITEMS).astype(np.uint16)
            self._games = self._games.in_order(np.argsort(tile, kind="stable"))
        self._clusterings = _clusterings(self._games)
        self.is_clustered = bool(self._clusterings)
        self._latent = None
        if self.has_teams or games.category is not None:
            a, b = (members(side, games.roster, len(games.items)) for side in (self._games.a, self._games.b))
            self._latent = self._with_categories(a - b, self._games.category, self._games.weight)

    def model(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        games, count = self._games, len(self.graph.items)
        columns, scales = scaled_columns(games, effects)
        design: Design = PairDesign(games.a, games.b, count, columns)
        if slopes is not None:
            design = SparseDesign(
                with_columns(csr_array(self._sparse() * slopes[games.user][:, None]), columns)
            )
        elif self._latent is not None:
            design = SparseDesign(with_columns(self._latent, columns))
        model = GameLikelihood(design, count, games.outcome, games.weight, self._clusterings, scales, effects)
        model.has_collinear_columns = self._latent is not None
        return model

    def first_guess(self, model: Likelihood) -> Floats:
        """With many games, the log-odds of each item's record save two passes over the games."""
        guess, games = super().first_guess(model), self._games
        if len(games) > _MOST_ROWS_FITTED_FROM_ZERO and self._latent is None:
            pairs = PairDesign(games.a, games.b, len(games.items), np.empty((0, len(games))))
            lead = pairs.gather(games.weight * (games.outcome - 0.5))
            # A record understates a score by about a sixth, since the opponents vary.
            guess[: len(lead)] = 2.4 * np.arctanh(np.clip(2 * lead / (self.graph.games + 2), -0.99, 0.99))
        return guess

    def votes(self, optimum: Optimum) -> tuple[Votes, Floats]:
        games, model, expansion, plain = (
            self._games,
            optimum.hessian.model,
            optimum.hessian.expansion,
            self._sparse(),
        )
        assert isinstance(model, GameLikelihood)
        assert isinstance(expansion, GameExpansion)
        assert games.user is not None
        rows = np.repeat(np.arange(len(games)), np.diff(plain.indptr))
        fitted = csr_array(
            (plain.data * _row_slopes(model, plain)[rows], plain.indices, plain.indptr), plain.shape
        )
        first = games.weight * expansion.residual
        mean, variance = without_own_votes(optimum, games.user, fitted, first, expansion.information)
        effects = optimum.parameters[: model.design.size] * (np.arange(model.design.size) >= plain.shape[1])
        gap, spread = (
            np.bincount(rows, x, len(games)).astype(np.float64)
            for x in (plain.data * mean, plain.data**2 * variance)
        )
        count, shift = len(games.users or ()), model.design.predictors(effects)
        votes = Votes(
            count,
            games.user,
            games.outcome,
            games.weight,
            gap,
            spread,
            shift,
            games.sided,
            TIE in model.effect_names,
        )
        assert isinstance(self.evidence, Comparisons)
        return votes, np.bincount(games.user, self.evidence.weight, count).astype(np.float64)

    def _sparse(self) -> csr_array:
        games = self._games
        if self._latent is not None:
            return self._latent
        return PairDesign(games.a, games.b, len(games.items), np.empty((0, len(games)))).sparse()


def _row_slopes(model: GameLikelihood, plain: csr_array) -> Floats:
    """Return what each row of the model's design is, as a multiple of the plain one."""
    if isinstance(model.design, PairDesign):
        return np.ones(plain.shape[0])
    scaled = model.design.sparse()[:, : plain.shape[1]]
    return np.asarray(scaled.multiply(plain).sum(axis=1) / plain.power(2).sum(axis=1))


def _clusterings(games: Comparisons) -> tuple[Codes, ...]:
    """A cluster that is a whole category has no residual of its own, so its games count apart, as -1."""
    found = []
    for cluster in games.clusterings().values():
        if games.category is not None and len(cluster):
            lowest, highest = (
                np.full(games.category.max() + 1, cluster.max()),
                np.zeros(games.category.max() + 1, np.int32),
            )
            np.minimum.at(lowest, games.category, cluster)
            np.maximum.at(highest, games.category, cluster)
            cluster = np.where((lowest == highest)[games.category], -1, cluster).astype(np.int32)
        found += [cluster] if len(cluster) and cluster.max() >= 0 else []
    return tuple(found)


class ListProblem(Problem):
    """Rankings or ratings. ``bind`` makes the likelihood from the rows' design and the lists' weights."""

    games_in_a_row = 2

    def __init__(
        self,
        evidence: Evidence,
        levels: Levels,
        graph: Graph,
        bind: Callable[[Design, Floats], Likelihood],
        *,
        clustered: bool,
    ) -> None:
        self.evidence, self.graph, self.is_clustered = evidence, graph, clustered
        self._levels, self._bind = levels, bind
        self._design: Design = ItemDesign(levels.item, len(levels.items))
        makers = orders_of(evidence).users
        if isinstance(evidence, Rankings):
            makers = evidence.users or makers
            if evidence.users is None:
                self.judges_are = "judges or lists" if levels.time is None else None
            self._add_teams_and_categories(evidence)
        self.judges = Ids(makers.take(levels.makers))

    def _add_teams_and_categories(self, lists: Rankings) -> None:
        levels = self._levels
        if lists.roster is None and lists.category is None:
            return
        category = None if lists.category is None else lists.category[levels.lists][levels.list_of_row]
        players, self.categories = members(levels.item, lists.roster, len(levels.items)), lists.categories
        self._design = SparseDesign(
            self._with_categories(players, category, levels.count[levels.list_of_row])
        )
        if lists.roster is not None:
            self.graph, self.has_teams = self.graph.of_players(lists.roster), True
            self._sizes = np.diff(players.indptr).astype(np.float64)
            self.has_uneven_teams = levels.widest_gap(self._sizes) > 0
            self.effects = (EXTRA_PLAYER,) * self.has_uneven_teams

    def model(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        levels, design = self._levels, self._design
        if effects:
            design = SparseDesign(with_columns(design.sparse(), self._sizes[None]))
        # A list cannot be turned round for a contrary judge, so it is given next to no weight.
        trust = (
            np.ones(len(levels.cluster))
            if slopes is None
            else np.maximum(slopes, _LEAST_LIST_WEIGHT)[levels.cluster]
        )
        model = self._bind(design, levels.count * trust)
        model.item_count, model.effect_names = len(self.graph.items), effects
        model.has_collinear_columns = isinstance(design, SparseDesign)
        return model

    def votes(self, optimum: Optimum) -> tuple[Votes, Floats]:
        levels, expansion, design = self._levels, optimum.hessian.expansion.unscaled, self._design.sparse()
        assert isinstance(expansion, ListExpansion)
        judge, one = levels.cluster_of_row, 1 / levels.copies[levels.cluster_of_row]
        first, second = expansion.row_derivatives
        mean, variance = without_own_votes(optimum, judge, design, first * one, second * one)
        mean, variance = (np.add.reduceat(x, design.indptr[:-1]) for x in (mean, variance))
        # Rows are in the judge's own order, so the ring is shuffled by the items' hashes.
        a, b, weight = ring_pairs(levels.starts, levels.items.keys[levels.item], _MOST_JUDGED_PAIRS)
        outcome = (1 + np.sign(levels.level_of_row[b] - levels.level_of_row[a])) / 2
        votes = Votes(
            len(levels.copies), judge[a], outcome, weight, mean[a] - mean[b], variance[a] + variance[b]
        )
        return votes, np.bincount(judge, levels.count[levels.list_of_row]).astype(np.float64)
