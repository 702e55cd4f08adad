"""Links between items: which come after which, and which lie near each other in users' histories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.numerics.groups import group_of_rows, rows_of_groups
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.methods.sequence.constants import Constants
from prefrank.personal.methods.sequence.kernels import strongest_links
from prefrank.personal.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Links(Stored, tag="sequence/links"):
    """Item i leads to ``item[starts[i]:starts[i + 1]]``.

    A strength is the root of the share of i's pairs that the link has, as a multiple of an even share.
    """

    starts: Offsets
    item: Codes
    strength: Singles

    def __post_init__(self) -> None:
        require(self.starts.size > 0, "the links have no items")
        seal(self.item, "item", np.int32, (None,), below=len(self))
        seal_starts(self.starts, "starts", len(self), len(self.item))
        seal(self.strength, "strength", np.float32, self.item.shape)

    @classmethod
    def counted(cls, log: Timeline, weights: Floats, both_ways: bool, constants: Constants) -> Self:
        """Count the pairs of rows that lie within the reach of the weights."""
        item_starts, rows = log.rows_by_item
        events = damped_counts(log, constants)
        columns = rows, log.user, log.starts, log.item, log.interest, log.opens, log.closes
        options = weights, both_ways, constants.largest_moment, events**-0.5, constants.links

        def count(items: slice) -> tuple[Offsets, Codes, Floats]:
            return strongest_links(item_starts[items.start : items.stop + 1], *columns, *options)

        parts = zip(*map_blocks(count, spans(log.item_count, 512)), strict=True)
        sizes, item, pairs = (np.concatenate(part) for part in parts)
        starts = np.concatenate(([0], np.cumsum(sizes)))
        share = pairs / (events[group_of_rows(starts)] * weights[-1] * (1 + both_ways))
        return cls(starts, item, np.sqrt(share * log.item_count).astype(np.float32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def profiles(self) -> csr_array:
        """Each item's links and itself, as a row of length 1 in which links to popular items count less."""
        strongest = np.zeros(len(self), dtype=np.float32)
        np.maximum.at(strongest, group_of_rows(self.starts), self.strength)
        links = csr_array((self.strength, self.item, self.starts), (len(self),) * 2, copy=True)
        rows = csr_array(links + diags_array(strongest))
        rows.data *= np.maximum(rows.sum(axis=0), 1e-12)[rows.indices] ** -0.5
        lengths = np.sqrt((rows * rows).sum(axis=1))
        rows.data /= np.repeat(lengths, np.diff(rows.indptr))
        return rows

    def between(self, sources: Codes, targets: Codes) -> Floats:
        """Return the strength of the link from each source to each target, which are distinct, or 0."""
        column = np.full(len(self), len(targets))
        column[targets] = np.arange(len(targets))
        source, links = rows_of_groups(self.starts, sources)
        strengths = np.zeros((len(sources), len(targets) + 1))
        strengths[source, column[self.item[links]]] = self.strength[links]
        return strengths[:, :-1]

    def pairs(self, counts: Floats) -> csr_array:
        """Return the counts of pairs behind the strengths, up to a factor, given ``damped_counts``."""
        pairs = self.strength**2 * (counts / len(self)).astype(np.float32)[group_of_rows(self.starts)]
        return csr_array((pairs, self.item, self.starts), shape=(len(self), len(self)))


def damped_counts(log: Timeline, constants: Constants) -> Floats:
    """Return the interest in each item, plus the damping."""
    return np.asarray(np.bincount(log.item, log.interest, log.item_count) + constants.damping, np.float64)
