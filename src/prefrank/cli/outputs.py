"""The files that a command writes. They are checked before anything slow is done."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prefrank.cli.options import Writing
from prefrank.core.messages import PrefrankError, warn
from prefrank.writing.files import check_writable, whole_file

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


def check_title(title: str | None, report: Path | None) -> None:
    """Warn of a heading that has no page."""
    if title is not None and report is None:
        warn("--title is not used, because it heads the page of --report.")


def page_title(kind: str, source: str, title: str | None = None) -> str:
    """Name a page after its source, unless it was given a title."""
    if title is not None:
        return title
    return kind if source == "-" else f"{kind}: {Path(source).stem}"


def write_page(path: Path, page: str) -> None:
    """Write the page whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
