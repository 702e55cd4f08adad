"""PrefLib's soc, soi, toc and toi files, as a long table."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, some_of, warn
from prefrank.evidence import Ids
from prefrank.numerics.groups import rows_of_groups
from prefrank.reading.formats.table import Block, Table, blocks_of

SUFFIXES = ("soi", "toi", "soc", "toc")
"""Where a data set has several files of one election, the later kinds are made from the earlier."""
HEADER = re.compile(r"^# *(ALTERNATIVE NAME \d+|NUMBER ALTERNATIVES):", re.MULTILINE)
OLD_HEADER = re.compile(r"(\d+)\s*\n[01],.*\n[12],.*\n(?:\d+,.*\n)*?\d+,\d+,\d+\s*\n")

_MAX_EXPANDED_PLACES = 200_000
_MAX_VOTERS = 10**15
_NAME = re.compile(r"#\s*ALTERNATIVE NAME (\d{1,9})\s*:(.*)")
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*(\d{1,18})")
_TIER = r"(?:\d{1,9}|\{(?:\d{1,9}(?:,\d{1,9})*)?\})"
_ORDER = re.compile(rf"(\d{{1,18}}):({_TIER}(?:,{_TIER})*)")


def preflib_table(text: Iterable[str], name: str) -> Table:
    """Each line ``count: order`` becomes ``count`` lists, named voter1 and so on in the order of the file.

    In a large file it becomes one list with that weight, which gives the same leaderboard.
    """
    names, stated = dict[int, str](), None
    lines, counts, starts, alternatives, places, faults = [], [], [0], list[int](), list[int](), []
    for number, line in enumerate(map(str.strip, text), 1):
        if found := _NAME.fullmatch(line):
            names[int(found[1])] = found[2].strip() or found[1]
        elif found := _VOTERS.fullmatch(line):
            stated = int(found[1])
        elif line and not line.startswith("#"):
            try:
                count, order = _parsed(line, names)
            except ValueError as fault:
                faults.append((number, str(fault)))
                continue
            lines.append(number)
            counts.append(count)
            alternatives += order
            places += order.values()
            starts.append(len(places))
    if sum(counts) > _MAX_VOTERS:
        raise PrefrankError(f"{name} counts {sum(counts):,} voters, and the limit is {_MAX_VOTERS:,}.")
    if not faults and stated not in (None, sum(counts)):
        warn(f"{name} says that it has {stated:,} voters, but counts {sum(counts):,}. It may be cut short.")
    uses = Counter(names.values())
    names = {code: own if uses[own] == 1 else f"{own} ({code})" for code, own in names.items()}
    if absent := [names[code] for code in sorted(names.keys() - set(alternatives))]:
        warn(f"No order in {name} has {some_of(absent)}, so they are not ranked.")
    expands = np.diff(starts) @ np.array(counts, np.float64) <= _MAX_EXPANDED_PLACES
    order_of_voter = np.repeat(np.arange(len(counts)), counts) if expands else np.flatnonzero(counts)
    voter, rows = rows_of_groups(np.array(starts), order_of_voter)
    columns = [
        Ids.numbered(len(order_of_voter), "voter" if expands else "order").take(voter),
        pl.Series([names.get(code, str(code)) for code in alternatives], dtype=pl.String).gather(rows),
        pl.Series(places, dtype=pl.Float64).gather(rows),
        pl.Series(np.ones(len(rows)) if expands else np.array(counts)[order_of_voter[voter]]),
    ]
    blocks = blocks_of(Block(columns, np.array(lines, np.int64)[order_of_voter[voter]], faults))
    roles = ["list", "item", "place", "weight"]
    return Table(name, roles, blocks, "line", numbered="list", description="PrefLib's orders")


def _parsed(line: str, names: dict[int, str]) -> tuple[int, dict[int, int]]:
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
            if names and code not in names:
                raise ValueError(f"the header names no alternative {code}")
            order[code] = place
    return (int(found[1]) if order else 0), order
