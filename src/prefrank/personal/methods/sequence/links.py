"""Links between items: which come after which, and which lie near each other in histories or baskets."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.numerics.groups import group_of_rows, starts_of_sizes
from prefrank.numerics.threads import map_blocks
from prefrank.personal.blocks import UserBlocks
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import Batch
from prefrank.personal.methods.sequence.counting_kernels import among_strongest

# Items are counted in spans of about so many rows, which bounds the pairs that are held before pruning.
_ROWS_OF_A_SPAN = 50_000
_LARGEST_HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True, eq=False)
class Links(Stored, tag="sequence/links"):
    """Item i leads to ``item[starts[i]:starts[i + 1]]``, and ``root`` is the root of each pair's count."""

    starts: Offsets
    item: Codes
    root: Singles

    def __post_init__(self) -> None:
        require(self.starts.size > 0, "the links have no items")
        seal(self.item, "item", np.int32, (None,), below=len(self))
        seal_starts(self.starts, "starts", len(self), len(self.item))
        seal(self.root, "root", np.float32, self.item.shape)

    @classmethod
    def none(cls, item_count: int) -> Self:
        """Return the links of an empty log."""
        return cls(np.zeros(item_count + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def added(self, batches: UserBlocks, curve: Floats, both_ways: bool, events: Floats) -> "Links":
        """Add the pairs within a curve's reach. An item keeps the links that most exceed their ``events``."""
        span = np.cumsum(batches.total(Batch.item_rows) + 1) // _ROWS_OF_A_SPAN
        edges, discount = (
            [0, *(np.flatnonzero(np.diff(span)) + 1), len(self)],
            (events**-0.5).astype(np.float32),
        )

        def count(items: slice) -> tuple[Offsets, Codes, Singles]:
            prune = partial(_pruned, self._pairs_from(items), discount)
            return batches.reduced(prune, Batch.pairs, items, curve, both_ways)  # type: ignore[no-any-return]

        parts = zip(*map_blocks(count, [slice(*ends) for ends in pairwise(edges)]), strict=True)
        sizes, item, root = map(np.concatenate, parts)
        return Links(starts_of_sizes(sizes), item, root)

    def with_items(self, position: Codes, item_count: int) -> "Links":
        """Return the links over more items, with ours at ``position``."""
        sizes = np.zeros(item_count + 1, dtype=np.int64)
        sizes[position + 1] = np.diff(self.starts)
        return Links(np.cumsum(sizes), position[self.item], self.root)

    def pairs(self) -> csr_array:
        """Return the counts as a matrix."""
        return self._pairs_from(slice(0, len(self)))

    @cached_property
    def profiles(self) -> csr_array:
        """Each item's links and itself, as a row of length 1 in which links to popular items count less."""
        source, strongest = group_of_rows(self.starts), np.zeros(len(self), dtype=np.float32)
        np.maximum.at(strongest, source, self.root)
        links = csr_array(
            (self.root / strongest[source], self.item, self.starts), (len(self),) * 2, copy=True
        )
        rows = csr_array(links + diags_array((strongest > 0).astype(np.float32)))
        rows.data *= np.maximum(rows.sum(axis=0), 1e-12)[rows.indices] ** -0.5
        rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
        return rows

    def _pairs_from(self, items: slice) -> csr_array:
        starts = self.starts[items.start : items.stop + 1]
        own, ends = slice(starts[0], starts[-1]), (starts - starts[0]).astype(np.int32)
        return csr_array((self.root[own] ** 2, self.item[own], ends), shape=(len(starts) - 1, len(self)))


def _pruned(earlier: csr_array, discount: Singles, pairs: csr_array) -> tuple[Offsets, Codes, Singles]:
    if earlier.nnz:
        pairs = pairs + earlier
    counts, starts = pairs.data.astype(np.float32), pairs.indptr.astype(np.int64)
    keep = np.flatnonzero(among_strongest(starts, counts * discount[pairs.indices], constants.LINKS))
    kept = csr_array((counts[keep], pairs.indices[keep], np.searchsorted(keep, starts)), shape=pairs.shape)
    kept.sort_indices()
    # Half precision is plenty, and halves the saved model.
    root = np.minimum(np.sqrt(kept.data), _LARGEST_HALF).astype(np.float16).astype(np.float32)
    return np.diff(kept.indptr).astype(np.int64), kept.indices.astype(np.int32), root
