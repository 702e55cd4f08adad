"""PrefLib's soc, soi, toc and toi files, as a long table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, some_of, warn
from prefrank.evidence import Ids
from prefrank.numerics.groups import rows_of_groups
from prefrank.reading.formats.table import Block, Layout, Table

OLD_HEADER = re.compile(r"\ufeff?(\d+)\s*\n[01],.*\n[12],.*\n(?:\d+,.*\n)*?\d+,\d+,\d+\s*\n")

_MOST_EXPANDED_PLACES = 200_000
_MOST_VOTERS = 10**15
_NAME = re.compile(r"#\s*ALTERNATIVE NAME (\d{1,9})\s*:(.*)")
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*(\d{1,18})")
_TIER = r"(?:\d{1,9}|\{(?:\d{1,9}(?:,\d{1,9})*)?\})"
_ORDER = re.compile(rf"(\d{{1,18}}):({_TIER}(?:,{_TIER})*)")


class PreflibTable(Table):
    """Each line ``count: order`` becomes ``count`` lists, named voter1 and so on in the order of the file.

    In a large file it becomes one list with that weight, which gives the same leaderboard.
    """

    unit = "line"
    names_first = True
    handwritten = False
    numbers_its_rows = True

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self.name = name
        self.top = [["list", "item", "place", "weight"]]
        self._names: dict[int, str] = {}
        self._stated_voters: int | None = None
        self._orders: list[tuple[int, str]] = []
        for number, line in enumerate(map(str.strip, lines), 1):
            if found := _NAME.fullmatch(line):
                self._names[int(found[1])] = found[2].strip() or found[1]
            elif found := _VOTERS.fullmatch(line):
                self._stated_voters = int(found[1])
            elif line and not line.startswith("#"):
                self._orders.append((number, line))

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        lines, counts, starts, alternatives, places, faults = [], [], [0], [], [], []
        for number, line in self._orders:
            try:
                count, order = self._parsed(line)
            except ValueError as fault:
                faults.append((number, str(fault)))
                continue
            lines.append(number)
            counts.append(count)
            alternatives += list(order)
            places += list(order.values())
            starts.append(len(places))
        self._check_size(counts, complete=not faults)
        expands = np.diff(starts) @ np.array(counts, np.float64) <= _MOST_EXPANDED_PLACES
        order_of_voter = np.repeat(np.arange(len(counts)), counts) if expands else np.flatnonzero(counts)
        voter, rows = rows_of_groups(np.array(starts), order_of_voter)
        names = self._distinct_names()
        if absent := [names[code] for code in sorted(names.keys() - set(alternatives))]:
            warn(f"No order in {self.name} has {some_of(absent, len(absent))}, so they are not ranked.")
        columns = [
            Ids.numbered(len(order_of_voter), "voter" if expands else "order").take(voter),
            pl.Series([names.get(code, str(code)) for code in alternatives], dtype=pl.String).gather(rows),
            pl.Series(places, dtype=pl.Float64).gather(rows),
            pl.Series(np.ones(len(rows)) if expands else np.array(counts)[order_of_voter[voter]]),
        ]
        yield Block(
            [columns[at] for at in positions], np.array(lines, np.int64)[order_of_voter[voter]], faults
        )

    def _parsed(self, line: str) -> tuple[int, dict[int, int]]:
        """Return the count and the place of each alternative."""
        found = _ORDER.fullmatch(re.sub(r" ?([:,{}]) ?", r"\1", " ".join(line.split())))
        if found is None:
            raise ValueError('expected a count and an order, such as "12: 3,{1,2},4"')
        order: dict[int, int] = {}
        for tier in re.findall(_TIER, found[2]):
            place = len(order) + 1
            for code in map(int, re.findall(r"\d+", tier)):
                if code in order:
                    raise ValueError(f"alternative {code} stands twice in the order")
                if self._names and code not in self._names:
                    raise ValueError(f"the header names no alternative {code}")
                order[code] = place
        return (int(found[1]) if order else 0), order

    def _check_size(self, counts: list[int], complete: bool) -> None:
        if sum(counts) > _MOST_VOTERS:
            raise PrefrankError(
                f"{self.name} counts {sum(counts):,} voters, and the limit is {_MOST_VOTERS:,}."
            )
        if complete and self._stated_voters not in (None, sum(counts)):
            warn(
                f"{self.name} says that it has {self._stated_voters:,} voters, but its orders count "
                f"{sum(counts):,}. The file may be cut short."
            )

    def _distinct_names(self) -> dict[int, str]:
        uses = Counter(self._names.values())
        return {code: name if uses[name] == 1 else f"{name} ({code})" for code, name in self._names.items()}
