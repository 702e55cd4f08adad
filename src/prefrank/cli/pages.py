"""Writing the page of ``--report``."""

from pathlib import Path

from prefrank.writing.files import whole_file


def page_title(kind: str, source: str) -> str:
    """Name a page after its source."""
    return kind if source == "-" else f"{kind}: {Path(source).stem}"


def write_page(path: Path, page: str) -> None:
    """Write the page whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
