"""Users' text, made harmless for a terminal."""

import re
import shutil
import textwrap

_MAX_NAME_LENGTH = 40
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Spell out the characters that would move the cursor, change colours or reorder a line."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def wrapped(line: str) -> str:
    """Break a line between words to fit the terminal. Paths and options stay whole."""
    width, indent = shutil.get_terminal_size().columns, "    " if line.startswith(" ") else ""
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def shortened(name: str) -> str:
    """Cut a name to a length that suits a row of a summary or the axis of a plot."""
    return name if len(name) <= _MAX_NAME_LENGTH else name[: _MAX_NAME_LENGTH - 1] + "…"
