"""An entry, as an organiser hands it in."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from prefrank.core.messages import PrefrankError, quoted

MAX_FILE_BYTES = 50_000_000
MAX_TEXT_LENGTH = 1_000_000
MAX_NAME_LENGTH = 500


@dataclass(frozen=True)
class Attachment:
    """A file of an entry. One on disk is read only when it is stored, so that many can be handed in."""

    suffix: str
    source: Path | bytes

    def content(self) -> bytes:
        """Return the file's bytes."""
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()


@dataclass(frozen=True)
class Entry:
    """One thing to judge. With a ``prompt``, it is the answer of the model ``name`` to that prompt.

    ``authors`` names the judges who must not be shown it, separated by ``|``.
    """

    name: str
    prompt: str = ""
    text: str = ""
    link: str = ""
    authors: str = ""
    files: tuple[Attachment, ...] = ()

    def __post_init__(self) -> None:
        check_name(self.name, "An entry")
        if max(len(self.text), len(self.prompt)) > MAX_TEXT_LENGTH:
            raise PrefrankError(
                f"The text of {quoted(self.name)} is over the limit of {MAX_TEXT_LENGTH:,} characters. "
                "Give it as a PDF."
            )
        if self.link and not is_web_address(self.link):
            raise PrefrankError(f"The link {quoted(self.link)} must start with https:// or http://.")

    def digest(self) -> str:
        """Return a hash of what judges are shown of it."""
        files = [(file.suffix, hashlib.sha256(file.content()).hexdigest()) for file in self.files]
        return hashlib.sha256(json.dumps([self.text, self.link, files]).encode()).hexdigest()


def is_web_address(text: str) -> bool:
    """Say whether a browser would open this as a page, and not run it."""
    return bool(re.match(r"https?://\S", text, re.IGNORECASE))


def check_name(name: str, whose: str) -> None:
    """Refuse a name that is blank or very long."""
    if not name.strip():
        raise PrefrankError(f"{whose} has no name. Give each one a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise PrefrankError(f"The name {quoted(name)} is over the limit of {MAX_NAME_LENGTH} characters.")
