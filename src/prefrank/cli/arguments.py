"""The checks of a command's arguments, made before anything slow is done."""

import csv
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prefrank.cli.options import Writing
from prefrank.core.messages import PrefrankError, quoted
from prefrank.writing.files import check_writable

if TYPE_CHECKING:
    from prefrank.writing.tables import Output


def checked_output(writing: Writing, *inputs: str | None, report: Path | None = None) -> "Output":
    """Return where the result goes, after checking that it and the report can be written."""
    from prefrank.writing.tables import Output

    if report is not None:
        check_writable(report)
    check_apart(inputs, (writing.output, report))
    return Output.checked(writing.output, writing.format, writing.verbatim)


def check_apart(inputs: Sequence[str | None], outputs: Sequence[Path | None]) -> None:
    """Refuse an output that would replace an input or another output."""
    if inputs.count("-") > 1:
        raise PrefrankError("Only one file can come from stdin. Give the other by its name.")
    taken = {Path(name).resolve() for name in inputs if name not in (None, "-")}
    for path in outputs:
        if path is not None and str(path) != "-":
            is_in_a_source = path.exists() and path.suffix != ".html" and taken & set(path.resolve().parents)
            if path.resolve() in taken or is_in_a_source or ("-" in inputs and _is_stdin(path)):
                raise PrefrankError(f"{path} is also an input or another output. Give it a name of its own.")
            taken.add(path.resolve())


def _is_stdin(path: Path) -> bool:
    try:
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    except (OSError, ValueError):
        return False


def check_level(level: float) -> None:
    """Refuse a level that is not between 0 and 1, such as 95."""
    if not 0 < level < 1:
        raise PrefrankError(f"--level must be between 0 and 1, such as 0.95, not {level:g}.")


def parse_top(text: str) -> int | None:
    """Return the length of each list, or None for "all"."""
    if text.lower() == "all":
        return None
    if not (text.isdecimal() and len(text) < 19 and int(text) > 0):
        raise PrefrankError(f"--top must be a whole number from 1 up, or all, not {quoted(text)}.")
    return int(text)


def parse_anchor(text: str) -> tuple[str, float]:
    """Split ITEM=VALUE. The item may itself hold an equals sign."""
    item, _, value = text.rpartition("=")
    try:
        if item and math.isfinite(float(value)):
            return item, float(value)
    except ValueError:
        pass
    raise PrefrankError(f"--anchor takes ITEM=VALUE with a number, not {quoted(text)}.")


def parse_names(text: str) -> list[str]:
    """Split at commas. A name that holds one is written in quotes, as in a CSV file."""
    return [
        name.strip()
        for row in csv.reader(text.splitlines(), skipinitialspace=True)
        for name in row
        if name.strip()
    ]
