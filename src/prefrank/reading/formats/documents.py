"""The files of entries: documents become text, and everything else is kept as it is."""

import io
import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.sources import decoding, text_in
from prefrank.study.entry import MAX_FILE_BYTES, Attachment

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_SPACES = {f"{_WORD}tab": "\t", f"{_WORD}br": "\n"}


def document_parts(name: str, source: Path | bytes, encoding: str | None) -> tuple[str, Attachment | None]:
    """Return the text to show for a file, and the file itself unless the text is all of it."""
    file = Attachment(Path(name).suffix.lower(), source)
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_FILE_BYTES:
            raise PrefrankError(
                f"{name} is over the limit of {MAX_FILE_BYTES // 10**6} MB. Shrink it, or give a link to it."
            )
        content = file.content()
    except PrefrankError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PrefrankError(f"Cannot read {name}: {cause}. Check the path.") from error
    if file.suffix in _TEXT_SUFFIXES:
        with decoding(name):
            return text_in(content, name, encoding).read().lstrip("\ufeff\n").rstrip(), None
    return _word_text(content, name) if file.suffix == ".docx" else "", file


def _word_text(content: bytes, name: str) -> str:
    try:
        with zipfile.ZipFile(io.BytesIO(content)).open("word/document.xml") as part:
            document = ElementTree.fromstring(part.read(MAX_FILE_BYTES))
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError, ElementTree.ParseError) as error:
        raise PrefrankError(f"{name} is a damaged Word document. Save it again, or as a PDF.") from error
    paragraphs = (
        "".join(
            piece.text or "" if piece.tag == f"{_WORD}t" else _WORD_SPACES.get(piece.tag, "")
            for run in paragraph.iter(f"{_WORD}r")
            for piece in run
        )
        for paragraph in document.iter(f"{_WORD}p")
    )
    return "\n\n".join(filter(str.strip, paragraphs))
