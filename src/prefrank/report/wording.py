"""Messages for the reader of a page, who has no command line and cannot fit anything again."""

import re
from collections.abc import Iterable
from itertools import pairwise

# A name may hold a quotation mark of its own, as Hebrew abbreviations do, but not at the end of a word.
QUOTED = re.compile(r'(?<![^\s(])"(.+?)"(?![^\s,.;:)])', re.DOTALL)
_BREAK = re.compile(r"(?<=[.;]) ")
_CODE = re.compile(r"(?<![\w-])--[a-z]|(?<!\S)-[co] |\w=\S|\w\(\)|\bprefrank [a-z]|^Use [a-z]+(-[a-z]+)*\.$")
"""An option or a command, as ``core.spelling`` writes them for the command line and for Python."""


def without_advice(messages: Iterable[str]) -> list[str]:
    """Keep what each message says is wrong, and drop its later clauses that name an option or a command."""
    return list(dict.fromkeys(map(_finding, messages)))


def _finding(message: str) -> str:
    # A user's name may look like an option, or hold a full stop.
    masked = QUOTED.sub(lambda found: "x" * len(found[0]), message)
    ends = [0, *(found.end() for found in _BREAK.finditer(masked)), len(message)]
    kept = ""
    for start, end in pairwise(ends):
        if not (start and _CODE.search(masked[start:end].strip())):
            clause = message[start:end]
            kept += clause[:1].upper() + clause[1:] if kept.endswith(". ") else clause
        elif kept.endswith("; "):
            kept = f"{kept[:-2]}. "
    return kept.strip()
