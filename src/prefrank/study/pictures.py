"""The check that a browser will be able to show an entry's picture."""

import io
import warnings
from xml.etree import ElementTree

from prefrank.core.messages import PrefrankError, import_extra

_FORMATS = "PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP"


def check_picture(name: str, suffix: str, content: bytes) -> None:
    """Refuse a picture that is damaged or huge. Any other kind of file passes."""
    damaged = f"{name} is damaged, or is not a picture that browsers show. Save it again as PNG or JPEG."
    if suffix == ".svg":
        try:
            ElementTree.fromstring(content)
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise PrefrankError(damaged) from error
    elif suffix == ".jpg" or suffix[1:].upper() in _FORMATS:
        pillow = import_extra("PIL.Image", "serve", "A picture")
        try:
            # Browsers go by the content, so a JPEG may well be called .png.
            with (
                warnings.catch_warnings(action="ignore"),
                pillow.open(io.BytesIO(content), formats=_FORMATS) as picture,
            ):
                picture.draft(None, (1, 1))
                picture.load()
        except pillow.DecompressionBombError as error:
            raise PrefrankError(f"{name} has too many pixels for a phone to show. Shrink it.") from error
        except (OSError, SyntaxError, ValueError) as error:
            raise PrefrankError(damaged) from error
