"""The entries' files. They come out of the study, so no request can name a path on the disk."""

import re

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from prefrank.server.voting.access import desk_of
from prefrank.study.file import snapshot
from prefrank.study.store import Study

# Our own list, since the system's differs between machines and also names types that a browser would run.
_TYPES = {
    **{f".{suffix}": f"image/{suffix}" for suffix in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    **{f".{suffix}": f"audio/{suffix}" for suffix in ("wav", "ogg", "flac", "aac")},
    **{f".{suffix}": f"video/{suffix}" for suffix in ("mp4", "webm")},
    **dict.fromkeys((".html", ".htm"), "text/html"),
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".opus": "audio/ogg",
    ".mov": "video/quicktime",
    ".pdf": "application/pdf",
}
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:"

router = APIRouter(tags=["Judges"])


def kind_of(suffix: str) -> str:
    """Say how a page shows a file: as image, audio, video, pdf, html or download."""
    family, _, kind = _TYPES.get(suffix, "/download").partition("/")
    return family if family in ("image", "audio", "video") else kind


@router.get("/files/{key}")
def entry_file(key: str, request: Request) -> Response:
    """A file of an entry. Its random key comes only with a pair, so its address needs no token."""
    with snapshot(desk_of(request).path) as database:
        found = Study(database).file(key)
    if found is None:
        raise HTTPException(404, "No entry has such a file.")
    suffix, content = found
    # The file's own name could give its author away.
    name = "entry" + re.sub(r"[^a-z0-9.]", "", suffix)
    headers = {
        "content-disposition": f'{"inline" if suffix in _TYPES else "attachment"}; filename="{name}"',
        "cache-control": "private, max-age=3600",
        "accept-ranges": "bytes",
        # Browsers do not show a PDF in a sandbox. Their viewers keep it apart from the site themselves.
        "content-security-policy": "frame-ancestors 'self'" if suffix == ".pdf" else _SANDBOX,
    }
    media_type = _TYPES.get(suffix, "application/octet-stream")
    # Safari plays no sound from a server that does not answer ranges.
    if not (asked := re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})", request.headers.get("range", ""))):
        return Response(content, 200, headers, media_type)
    first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
    if first > last:
        raise HTTPException(
            416, "The range is outside the file.", {"content-range": f"bytes */{len(content)}"}
        )
    headers["content-range"] = f"bytes {first}-{last}/{len(content)}"
    return Response(content[first : last + 1], 206, headers, media_type)
