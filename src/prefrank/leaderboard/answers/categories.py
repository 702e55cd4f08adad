"""Scores and effects within each category, and which of them differ by more than chance."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats, Offsets
from prefrank.leaderboard.observations.graph import Remark
from prefrank.leaderboard.posterior.covariance import Covariance, multiplier
from prefrank.leaderboard.posterior.posterior import Posterior, Standings


class Categories:
    """A posterior that has offsets. An item without games in a category has the prior's offset there."""

    def __init__(self, posterior: Posterior) -> None:
        terms = posterior.terms
        assert terms.categories is not None
        assert posterior.cells is not None
        assert posterior.covariance is not None
        self.names, self._posterior = terms.categories, posterior
        self._cells, self._covariance = posterior.cells, posterior.covariance
        self._category, self._column = np.divmod(terms.cells, terms.width)

    def standings(self, category: int, level: float) -> Standings:
        """Return the standings in one category, with a remark on each item that differs there."""
        overall, count = self._posterior.standings, len(self._posterior.items)
        scores, games, covariance = self._within(category, np.arange(count), 0)
        item, departure = self._departures(category)
        remarks = overall.remarks.copy()
        clear = np.abs(departure) > multiplier(level, covariance.degrees_of_freedom)
        remarks[item[clear]] = np.where(departure[clear] > 0, Remark.STRONGER_HERE, Remark.WEAKER_HERE)
        return replace(overall, scores=scores, games=games, remarks=remarks, covariance=covariance)

    def effects(self, category: int) -> tuple[Floats, Floats]:
        """Return the attributes' scaled effects in one category, and their covariance matrix."""
        terms = self._posterior.terms
        parameters = np.arange(terms.first_effect, terms.size)
        mean, _, covariance = self._within(category, parameters, len(terms.items))
        return mean, covariance.within(np.arange(len(mean)))

    def stacked(self, overall: pl.DataFrame, within: list[pl.DataFrame]) -> pl.DataFrame:
        """Join the overall rows and those of each category, under a first column that names it."""
        names = self.names.values
        parts = [
            rows.select(pl.lit(name, names.dtype).alias("category"), pl.all())
            for name, rows in zip((None, *names), (overall, *within), strict=False)
        ]
        return pl.concat(parts, how="diagonal_relaxed")

    def differences(self, level: float) -> list[tuple[object, str, object]]:
        """Return each item that is "stronger" or "weaker" in a category beyond chance, clearest first."""
        reach = multiplier(level, self._covariance.degrees_of_freedom)
        found = [
            (departure, item, name)
            for code, name in enumerate(self.names.values)
            for item, departure in zip(*self._departures(code), strict=True)
            if abs(departure) > reach
        ]
        return [
            (self._posterior.items.values[int(item)], "stronger" if departure > 0 else "weaker", name)
            for departure, item, name in sorted(found, key=lambda each: -abs(each[0]))
        ]

    def _within(
        self, category: int, parameters: Offsets, first_column: int
    ) -> tuple[Floats, Floats, Covariance]:
        """Add their offsets to a run of parameters, whose columns begin at ``first_column``."""
        count, column = len(parameters), self._column - first_column
        cell = np.flatnonzero((self._category == category) & (column >= 0) & (column < count))
        row = np.append(np.arange(count), column[cell])
        parameter = np.append(parameters, len(self._posterior.items) + cell)
        rows = csr_array((np.ones(len(row)), (row, parameter)), (count, self._posterior.terms.size))
        games = np.bincount(column[cell], self._cells.games[cell], count).astype(np.float64)
        group = None if first_column else self._covariance.group[parameters].clip(max=count - 1)
        covariance = self._covariance.mapped(rows, (games == 0) * self._cells.sd**2, group)
        return np.asarray(rows @ self._posterior.mean), games, covariance

    def _departures(self, category: int) -> tuple[Offsets, Floats]:
        """Return the items of a category, and how far each is from its usual offset, in standard errors.

        An item's usual offset is its mean over the categories, weighted by games. With few categories, the
        difference is far better known than the offset itself, which could belong to the overall score.
        """
        count = len(self._posterior.items)
        cell = np.flatnonzero((self._category == category) & (self._column < count))
        if not cell.size:
            return cell, np.zeros(0)
        item = self._column[cell]
        usual = self._shares[item]
        contrasts = csr_array((np.ones(len(cell)), (np.arange(len(cell)), count + cell)), usual.shape) - usual
        covariance = self._covariance.mapped(contrasts, np.zeros(len(cell)))
        # An item that played nowhere else shows nothing of how this category differs.
        is_elsewhere = np.diff(usual.indptr) > 1
        weights, found = is_elsewhere / max(is_elsewhere.sum(), 1), contrasts @ self._posterior.mean
        pooled = is_elsewhere * (found - weights @ found) / np.sqrt(covariance.about(weights) + 1e-12)
        return item, np.where(np.abs(pooled) > np.abs(self._outliers[cell]), pooled, self._outliers[cell])

    @cached_property
    def _outliers(self) -> Floats:
        """Each cell's departure on its own games alone, with a Bonferroni correction for the cells tested.

        Where only one item differs, the learnt SD is small, and pooling would hide it.
        """
        item, unshrunk = self._column, self._cells.unshrunk
        precision = np.maximum(self._cells.information, 1e-9)
        total = np.bincount(item, precision)[item]
        usual = np.bincount(item, precision * unshrunk)[item] / total
        departure = (unshrunk - usual) / np.sqrt(np.maximum(1 / precision - 1 / total, 1e-9))
        degrees = self._covariance.degrees_of_freedom
        return np.asarray(departure * multiplier(0.95, degrees) / multiplier(1 - 0.05 / len(item), degrees))

    @cached_property
    def _shares(self) -> csr_array:
        """For each column, the share of its games that lies in each of its offsets."""
        terms, column, games = self._posterior.terms, self._column, self._cells.games + 1e-300
        shares = games / np.bincount(column, games)[column]
        return csr_array(
            (shares, (column, len(terms.items) + np.arange(len(column)))), (terms.width, terms.size)
        )
