"""Ids, and the integer codes that stand for them everywhere else."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.core.stored import Stored, require
from prefrank.evidence.factorising import factorised

# For the few ids of a request, each call of Polars would take longer than Python does over them all.
_MAX_CODED_BY_DICT = 1_000
_SEARCHES_PER_HASH = 50
_MAX_SEARCHED = 5_000


@dataclass(frozen=True, eq=False)
class Ids(Stored, tag="ids"):
    """Distinct ids in their own type, sorted as text, so that a code never depends on the order of rows."""

    values: pl.Series

    def __post_init__(self) -> None:
        require(isinstance(self.values, pl.Series) and not self.values.has_nulls(), "an id is missing")
        require((self.text[1:] > self.text[:-1]).all(), "the ids are out of order")

    @classmethod
    def encode(cls, *columns: pl.Series) -> tuple[Self, list[Codes]]:
        """Return the ids found in columns of one type that have no nulls, and each column as codes."""
        is_text = all(column.dtype == pl.String for column in columns)
        if is_text and sum(map(len, columns)) <= _MAX_CODED_BY_DICT:
            texts = [column.to_list() for column in columns]
            known = {text: code for code, text in enumerate(sorted(set().union(*texts)))}
            codes = [np.array([known[text] for text in own], dtype=np.int32) for own in texts]
            return cls(pl.Series("id", list(known), pl.String)), codes
        if is_text:
            distinct, seen = factorised(pl.concat([column.rename("id") for column in columns]))
            order = distinct.arg_sort().to_numpy()
            code = np.empty(len(order), dtype=np.int32)
            code[order] = np.arange(len(order))
            return cls(distinct.gather(order).rename("id")), np.split(
                code[seen], np.cumsum([len(c) for c in columns[:-1]], dtype=int)
            )
        distinct = pl.concat([column.unique().rename("id") for column in columns]).unique()
        ids = cls(distinct.gather(distinct.cast(pl.String).arg_sort()))
        return ids, [ids.find(column) for column in columns]

    @classmethod
    def numbered(cls, count: int, prefix: str) -> Self:
        """Return ids such as u001 to u250, whose order as text is their order as numbers."""
        numbers = pl.int_range(1, count + 1, eager=True).cast(pl.String).str.zfill(len(str(count)))
        return cls((prefix + numbers).rename("id"))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def text(self) -> pl.Series:
        """The ids as text."""
        return self.values.cast(pl.String)

    @cached_property
    def keys(self) -> Words:
        """A hash of each id that is the same on every machine, for random draws that belong to an id."""
        digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in self.text)
        return np.frombuffer(digests, dtype="<u8")

    def union(self, other: "Ids") -> "Ids":
        """Return the ids of both, under the name of these. If their types differ, all become text."""
        if not len(self):
            return other
        is_one_type = self.values.dtype == other.values.dtype
        both = Ids.encode(*((self.values, other.values) if is_one_type else (self.text, other.text)))[0]
        return Ids(both.values.alias(self.values.name))

    def find(self, wanted: Iterable[object]) -> Codes:
        """Return the code of each id, or -1 where it is unknown. 7, 7.0 and "7.0" find "7" too."""
        check_polars_runs()
        column = as_column(wanted)
        codes = self._find_exactly(column)
        if column.dtype.is_numeric() and column.dtype.is_float() != self.values.dtype.is_float():
            # pandas turns whole numbers into floats in a column that has a gap.
            twin = column.cast(pl.Int64 if column.dtype.is_float() else self.values.dtype, strict=False)
            is_same = (twin.cast(column.dtype, strict=False) == column).fill_null(False).to_numpy()
            codes = np.where((codes < 0) & is_same, self._find_exactly(twin), codes)
        elif (codes < 0).any() and column.dtype == pl.String:
            twin = column.str.replace(r"^(-?\d+)\.0$", "${1}")
            codes = np.where(codes < 0, self._find_exactly(twin), codes) if not twin.equals(column) else codes
        return codes

    def _find_exactly(self, column: pl.Series) -> Codes:
        if column.dtype == self.values.dtype and column.dtype.is_integer():
            every = pl.int_range(len(self), dtype=pl.Int32, eager=True)
            codes = column.replace_strict(self.values, every, default=None, return_dtype=pl.Int32)
        elif len(column) * _SEARCHES_PER_HASH < len(self):
            text = column.cast(pl.String)
            at = self.text.search_sorted(text.fill_null("")).clip(0, len(self) - 1)
            codes = pl.select(pl.when(self.text.gather(at) == text).then(at)).to_series()
        else:
            codes = column.cast(pl.String).cast(pl.Enum(self.text), strict=False).to_physical()
        return codes.cast(pl.Int32).fill_null(-1).to_numpy()

    def code(self, wanted: object, noun: str = "item") -> int:
        """Return the code of one id, which must be known."""
        found = int(self.find([wanted])[0])
        if found < 0:
            near = self.nearest(str(wanted))
            hint = f"Did you mean {quoted(near)}?" if near else "Check its spelling and case."
            raise PrefrankError(f"The evidence has no {noun} {quoted(wanted)}. {hint}")
        return found

    def nearest(self, text: str) -> str | None:
        """Return the id that this is most likely a misspelling of, whatever the case, if there is one."""
        known = {name.casefold(): name for name in self.text.head(_MAX_SEARCHED)}
        return next(
            (known[x] for x in get_close_matches(text[:200].casefold(), known, n=1, cutoff=0.75)), None
        )

    def take(self, codes: Codes | Offsets) -> pl.Series:
        """Return the ids that these codes stand for."""
        check_polars_runs()
        return self.values.gather(codes)

    def name_some(self, codes: Codes | Offsets, most: int = 5) -> str:
        """Quote the first few of these ids for a message, and count the rest."""
        return some_of(self.text.gather(codes[:most]), len(codes), most)


def as_column(values: Iterable[object]) -> pl.Series:
    """Return ids given in any collection as a series; a mixture of types becomes text."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "columns"):
        raise PrefrankError("A table is not a list of ids. Give one of its columns.")
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    for value in plain:
        if isinstance(value, list | tuple | set | dict | np.ndarray):
            raise PrefrankError(f"An id is one text or number, not {quoted(value)}.")
    if len({type(value) for value in plain}) == 1:
        return pl.Series("id", plain)
    return pl.Series("id", [str(value) for value in plain], dtype=pl.String)
