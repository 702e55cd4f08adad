"""Writing the page of ``--report``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from prefrank.writing.files import whole_file

Title = Annotated[str | None, Option(metavar="TEXT", help="The heading of the report.")]


def page_title(kind: str, source: str, title: str | None = None) -> str:
    """Name a page after its source, unless it was given a title."""
    if title is not None:
        return title
    return kind if source == "-" else f"{kind}: {Path(source).stem}"


def write_page(path: Path, page: str) -> None:
    """Write the page whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
