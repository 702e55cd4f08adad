"""The entries of a study, from a list of them or from a folder of files."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.reading.builders.side_files import opened
from prefrank.reading.cells.columns import FAULTS_SHOWN
from prefrank.reading.cells.labels import tidied
from prefrank.reading.formats.documents import document_parts
from prefrank.reading.formats.sources import decoding
from prefrank.reading.formats.table import Table
from prefrank.reading.schema.vocabulary import NAMES, bare, is_id, squashed
from prefrank.study.entry import Attachment, Entry, is_web_address

_WORDS = {
    "file": "file filename filepath path image imagepath imageurl picture photo audio sound video pdf",
    "link": "link url website",
    "prompt": NAMES["prompt"],
    "authors": "author authors owner judge",
    "text": "text answer response output completion content body description abstract essay",
    "name": f"item model name entry title {NAMES['item']} student pupil label id",
}
"""The headers of each role, best first. A column takes the first role that claims it."""
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_NO_ENTRIES = (".csv", ".tsv", ".db", ".db-wal", ".db-shm", ".sqlite", ".prefrank")


def study_entries(source: Any, encoding: str | None = None) -> list[Entry]:
    """Read a folder of files, a file or table with a row for each entry, or a list of names."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and Path(source).is_dir():
        return _in_folder(Path(source), encoding)
    if isinstance(source, list | tuple | pl.Series) and all(isinstance(x, str | int) for x in source):
        source = {"item": source}
    table = opened(source, encoding, lambda row, _: _names_entries(_roles(row)), spaces=False)
    with decoding(source):
        return _in_table(table, Path(source).parent if is_path else None, encoding)


def _names_entries(roles: dict[int, str]) -> bool:
    return "name" in roles.values() or "file" in roles.values()


def _in_folder(folder: Path, encoding: str | None) -> list[Entry]:
    files, others = defaultdict(list), []
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        is_hidden = any(part.startswith((".", "~", "__MACOSX")) for part in inner.parts)
        if is_hidden or path.name.lower() in _SYSTEM_FILES or not path.is_file():
            continue
        if path.suffix.lower() in _NO_ENTRIES or not path.resolve().is_relative_to(folder.resolve()):
            others.append(inner)
        else:
            files[inner.with_suffix("").as_posix()].append(path)
    if others:
        note(f"Tables, studies and links to other folders are no entries: {some_of(others)}.")
    if not files:
        raise PrefrankError(f"The folder {folder} holds no entries. Put a file in it for each.")
    names = tidied(pl.Series(list(files)), is_text=True).fill_null("")
    entries = [
        entry_with([(str(path), path) for path in paths], encoding, name=name)
        for name, paths in zip(names, files.values(), strict=True)
    ]
    note(f"Read {counted(len(entries), 'entry', 'entries')} from the folder {folder}.")
    return entries


def entry_with(files: list[tuple[str, Path | bytes]], encoding: str | None = None, **cells: str) -> Entry:
    """Make an entry of some cells and some named files. The text of a document joins its own."""
    texts, attachments = [cells.pop("text", "")], list[Attachment]()
    for name, source in files:
        text, attachment = document_parts(name, source, encoding)
        texts.append(text)
        attachments += filter(None, [attachment])
    return Entry(**cells, text="\n\n".join(filter(None, texts)), files=tuple(attachments))


def _in_table(table: Table, folder: Path | None, encoding: str | None) -> list[Entry]:
    roles = _roles(table.names)
    if not _names_entries(roles):
        top = table.head(range(len(table.names)), 200).columns
        filled = [at for at, cells in enumerate(top) if cells.cast(pl.String).str.strip_chars().ne("").any()]
        if len(filled) != 1:
            raise PrefrankError(
                f'{table.name} has no column of names. Give it a header with "item", and any of "text", '
                '"file", "link", "prompt" and "author".'
            )
        roles = {filled[0]: "name"}
    entries: dict[tuple[str, str], tuple[int, Entry]] = {}
    faults: list[tuple[int, str]] = []
    for place, cells in _rows(table, roles, faults):
        try:
            entry = _entry(cells, folder, encoding)
            first = entries.setdefault((entry.name, entry.prompt), (place, entry))
            if first[1] != entry:
                twice = "answers this prompt" if entry.prompt else "is the name of another entry"
                raise PrefrankError(f"{quoted(entry.name)} {twice} in {table.unit} {first[0]} too. Keep one.")
        except PrefrankError as error:
            faults.append((place, str(error)))
    if faults:
        lines = [
            f"{table.name} {table.unit} {place}: {fault}" for place, fault in sorted(faults)[:FAULTS_SHOWN]
        ]
        more = [f"That is {len(lines)} of {len(faults):,} bad rows."] * (len(faults) > len(lines))
        raise PrefrankError("\n".join(lines + more))
    if not entries:
        raise PrefrankError(f"{table.name} has no entries. Give a row for each.")
    used = ", ".join(f"{role}={table.shown(at)}" for at, role in roles.items())
    note(f"Read {counted(len(entries), 'entry', 'entries')} from {table.name} ({used}).")
    if unused := [name for at, name in enumerate(table.names) if name and at not in roles]:
        note(f"Judges are not shown {some_of(unused)}. They see the columns text, file and link.")
    return [entry for _, entry in entries.values()]


def _roles(header: list[str]) -> dict[int, str]:
    roles: dict[int, str] = {}
    for role, listed in _WORDS.items():
        words = listed.split()
        # Only a name may be an id: "prompt_id" is nothing to show to a judge.
        found = {
            at: word
            for at, name in enumerate(header)
            if at not in roles and (word := bare(name) if role == "name" else squashed(name)) in words
        }
        claims = sorted(found, key=lambda at: (words.index(found[at]), is_id(header[at])))
        roles |= dict.fromkeys(claims if role == "file" else claims[:1], role)
    if "prompt" not in roles.values():
        ids = [at for at, name in enumerate(header) if bare(name) in _WORDS["prompt"].split()]
        roles |= dict.fromkeys(ids[:1], "prompt")
    # With no other name, "essay" or "author" is what the entries are called.
    spare = [at for at in roles if squashed(header[at]) in ("essay", "author")]
    if spare and "name" not in roles.values():
        roles[spare[0]] = "name"
    return dict(sorted(roles.items()))


def _rows(
    table: Table, roles: dict[int, str], faults: list[tuple[int, str]]
) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yield the place of each row, and its filled cells with their roles."""
    for block in table.read(list(roles)):
        faults += [(place, f"{fault}.") for place, fault in block.faults]
        columns = [
            tidied(column.cast(pl.String), table.is_text and role != "text")
            for column, role in zip(block.columns, roles.values(), strict=True)
        ]
        for place, *row in zip(block.places.tolist(), *columns, strict=True):
            if any(row):
                yield place, [(role, cell) for role, cell in zip(roles.values(), row, strict=True) if cell]


def _entry(filled: list[tuple[str, str]], folder: Path | None, encoding: str | None) -> Entry:
    cells = {role: cell for role, cell in filled if role != "file"}
    named = [cell for role, cell in filled if role == "file"]
    if (link := cells.get("link", "")).lower().startswith("www."):
        cells["link"] = f"https://{link}"
    elif link and not is_web_address(link):
        warn(f"The link {quoted(link)} does not start with https:// or http://, so it is shown as text.")
        cells["text"] = f"{cells.get('text', '')}\n\n{cells.pop('link')}".lstrip("\n")
    # The site loads nothing from the internet, so a picture that is there becomes a link to it.
    for address in filter(is_web_address, named):
        cells.setdefault("link", address)
    paths = [_path(name, folder) for name in named if not is_web_address(name)]
    cells.setdefault("name", paths[0].stem if paths else "")
    return entry_with([(str(path), path) for path in paths], encoding, **cells)


def _path(cell: str, folder: Path | None) -> Path:
    """A list may come from a form that the entrants filled in, so it must not reach any file on the disk."""
    path = (folder or Path()) / cell.replace("\\", "/")
    if folder and "\0" not in cell and not path.resolve().is_relative_to(folder.resolve()):
        raise PrefrankError(f"{quoted(cell)} is outside the list's own folder. Move it there, or below it.")
    return path
