"""The files of entries: documents become text, and everything else is kept as it is."""

import io
import re
import zipfile
from pathlib import Path

from prefrank.core.messages import PrefrankError
from prefrank.reading.formats.sources import decoding, text_in
from prefrank.study.entry import MAX_FILE_BYTES, Attachment
from prefrank.study.pictures import check_picture

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
_XML = (".xml", ".rels")
_HIDDEN_RUN = re.compile(
    rb'<w:r(?: [^>]*)?><w:rPr>(?:(?!</w:rPr>).)*?<w:vanish(?: w:val="(?:1|true|on)")? ?/>.*?</w:r>', re.DOTALL
)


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
            return text_in(content, name, encoding)().read().lstrip("\n").rstrip(), None
    check_picture(name, file.suffix, content)
    return _word_text(content, name) if file.suffix == ".docx" else "", file


def _word_text(content: bytes, name: str) -> str:
    import mammoth

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        sizes = (part.file_size for part in archive.infolist() if part.filename.endswith(_XML))
        if sum(sizes) > MAX_FILE_BYTES:
            raise ValueError("its text is too long")
        # mammoth keeps hidden text, which may be the name that an author hid from the judges.
        shown = io.BytesIO()
        with zipfile.ZipFile(shown, "w") as copy:
            for part in archive.namelist():
                copy.writestr(part, _HIDDEN_RUN.sub(b"", archive.read(part)) if part.endswith(_XML) else b"")
        text: str = mammoth.extract_raw_text(shown).value
    except Exception as error:
        # A damaged document can fail anywhere in mammoth, with any error.
        raise PrefrankError(f"{name} is a damaged Word document. Save it again, or as a PDF.") from error
    return "\n\n".join(filter(str.strip, text.split("\n\n")))
