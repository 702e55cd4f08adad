"""How a file of each older format becomes one of the current format.

A migration spells out its names and numbers, and never imports them: it has to go on describing the files
of its day after the code has changed.
"""

from collections.abc import Mapping
from typing import Any

from prefrank.core.stored import require
from prefrank.model_files.migrations import format_1, format_2_boards, format_2_rankers
from prefrank.model_files.parts import Part, read_parts

FORMAT_VERSION = 3


def current_parts(header: dict[str, Any], arrays: Mapping[str, Any]) -> Part:
    """Return a file's model as the current format would hold it."""
    version = header["version"]
    require(version in range(1, FORMAT_VERSION + 1), "the format version is unknown")
    entries = format_1.migrated(header["objects"]) if version == 1 else header["objects"]
    root = read_parts(entries, arrays)
    if version <= 2:
        root = (format_2_boards if root.tag == "leaderboard" else format_2_rankers).migrated(root)
    return root
