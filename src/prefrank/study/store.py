"""A study's settings, judges and entries."""

import re
import secrets
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from prefrank.core.messages import PrefrankError, quoted
from prefrank.study.entry import Entry, check_name
from prefrank.study.pairs import Pairs

Role = Literal["judge", "machine", "crowd", "visitor", "organiser"]
ROLES = get_args(Role)


class Settings(NamedTuple):
    """What the organiser chose. ``target`` is the number of votes asked of each judge."""

    question: str = "Which is better?"
    blind: bool = False
    target: int | None = None
    closed: bool = False


class Judge(NamedTuple):
    """The holder of a link, one browser of the crowd, or a program. An excluded one's votes do not count."""

    id: int
    name: str
    role: Role
    token: str
    revoked: bool
    excluded: bool

    @property
    def has_link(self) -> bool:
        """Whether the token opens the site."""
        return self.role not in ("visitor", "machine")


class Listed(NamedTuple):
    """An entry without its content."""

    id: int
    key: str
    name: str
    prompt: str
    authors: str
    withdrawn: bool

    def owners(self) -> set[str]:
        """Return who is kept from it, in lower case. An entry that is named after a judge is theirs too."""
        return {
            name.strip().casefold() for name in (self.name, self.authors, *re.split("[|,;]", self.authors))
        }


class Study:
    """The rows of an open study. Whoever opened it begins and ends the transactions."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self.pairs = Pairs(database)

    def settings(self) -> Settings:
        """Return the settings."""
        return Settings(**dict(self._run("SELECT name, value FROM settings")))

    def configure(self, **settings: object) -> None:
        """Change the settings that are not None."""
        for name, value in settings.items():
            if value is not None:
                self._run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def judges(self) -> list[Judge]:
        """Return everybody, in the order in which they came."""
        return [Judge(*row) for row in self._run("SELECT * FROM judges ORDER BY id")]

    def judge(self, column: Literal["id", "name", "token"], value: object) -> Judge | None:
        """Find one judge."""
        row = self._run(f"SELECT * FROM judges WHERE {column} = ?", (value,)).fetchone()
        return row and Judge(*row)

    def add_judges(self, names: Iterable[str]) -> list[str]:
        """Give a link to each name that has none yet, and return those names."""
        known, added = {judge.name.casefold(): judge.role for judge in self.judges()}, []
        for name in [_judge_name(name, known, "judge") for name in names]:
            if name.casefold() not in known:
                known[name.casefold()] = "judge"
                added.append(self._add(name, "judge", _secret()).name)
        return added

    def machines(self) -> tuple[str, ...]:
        """Return the names of the machine judges."""
        return tuple(name for (name,) in self._run("SELECT name FROM judges WHERE role = 'machine'"))

    def machine(self, name: str) -> Judge:
        """Return a machine judge, which is made on first use."""
        judges = {judge.name.casefold(): judge for judge in self.judges()}
        name = _judge_name(name, {key: judge.role for key, judge in judges.items()}, "machine")
        return judges.get(name.casefold()) or self._add(name, "machine", _secret())

    def start_afresh(self, machine: int, recipe: str) -> None:
        """Forget the failed calls of a machine that has no votes, and keep the digest of its recipe."""
        self._run("DELETE FROM pairs WHERE judge = ?", (machine,))
        self._run("INSERT OR REPLACE INTO machines VALUES (?, ?, 0)", (machine, recipe))

    def recipe(self, machine: int) -> str:
        """Return the digest of the program and the wording with which a machine began."""
        return str(self._run("SELECT recipe FROM machines WHERE judge = ?", (machine,)).fetchone()[0])

    def calls(self, machine: int) -> int:
        """Return how many calls to a machine have ended, with a vote or without."""
        return int(self._run("SELECT calls FROM machines WHERE judge = ?", (machine,)).fetchone()[0])

    def count_call(self, machine: int) -> None:
        """Record that one more has."""
        self._run("UPDATE machines SET calls = calls + 1 WHERE judge = ?", (machine,))

    def special(self, role: Literal["organiser", "crowd"]) -> Judge:
        """Return the organiser or the open link, which is made on first use."""
        return self.judge("name", role) or self._add(role, role, _secret())

    def add_visitor(self, token: str) -> Judge:
        """Make a judge of one browser of the crowd."""
        (number,) = self._run("SELECT count(*) + 1 FROM judges WHERE role = 'visitor'").fetchone()
        while self.judge("name", f"visitor {number}"):
            number += 1
        return self._add(f"visitor {number}", "visitor", token)

    def _add(self, name: str, role: Role, token: str) -> Judge:
        cursor = self._run("INSERT INTO judges (name, role, token) VALUES (?, ?, ?)", (name, role, token))
        return Judge(cursor.lastrowid or 0, name, role, token, False, False)

    def mark_judge(self, judge: int, mark: Literal["revoked", "excluded"], value: bool) -> None:
        """Stop a judge's link from working, or their votes from counting."""
        self._run(f"UPDATE judges SET {mark} = ? WHERE id = ?", (value, judge))

    def renew_link(self, judge: int) -> None:
        """Replace a judge's token, so that only the new link works."""
        self._run("UPDATE judges SET token = ?, revoked = 0 WHERE id = ?", (_secret(), judge))

    def entries(self) -> list[Listed]:
        """Return every entry, in the order in which they came."""
        return [
            Listed(*row) for row in self._run(f"SELECT {', '.join(Listed._fields)} FROM entries ORDER BY id")
        ]

    def content(self, entry: int) -> dict[str, Any]:
        """Return an entry's ``text`` and ``link``, and the key and suffix of each of its ``files``."""
        text, link = self._run("SELECT text, link FROM entries WHERE id = ?", (entry,)).fetchone()
        files = self._run("SELECT key, suffix FROM files WHERE entry = ? ORDER BY rowid", (entry,))
        return {"text": text, "link": link, "files": files.fetchall()}

    def file(self, key: str) -> tuple[str, bytes] | None:
        """Return the suffix and the content of a file, unless its entry is withdrawn."""
        query = (
            "SELECT suffix, content FROM files f, entries WHERE f.key = ? AND entry = id AND NOT withdrawn"
        )
        found: tuple[str, bytes] | None = self._run(query, (key,)).fetchone()
        return found

    def add_entries(self, entries: list[Entry]) -> dict[str, list[str]]:
        """Store entries, and return the names of those ``added``, ``replaced`` and ``kept``.

        An entry that has changed is replaced only until it has a vote. After that the judged one is kept.
        """
        listed = {(entry.name, entry.prompt): entry for entry in self.entries()}
        self._check_prompts(entries)
        withdrawn = {entry.name for entry in listed.values() if entry.withdrawn}
        digests, judged = dict(self._run("SELECT id, digest FROM entries")), None
        outcome: dict[str, list[str]] = {"added": [], "replaced": [], "kept": []}
        for entry in entries:
            old, digest = listed.get((entry.name, entry.prompt)), entry.digest()
            if old is None:
                row = _secret(), entry.name, entry.prompt, entry.authors, entry.name in withdrawn
                cursor = self._run("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, '', '', '')", row)
                self._fill(cursor.lastrowid or 0, entry, digest)
                outcome["added"].append(entry.name)
                continue
            if old.authors != entry.authors:
                self._run("UPDATE entries SET authors = ? WHERE id = ?", (entry.authors, old.id))
            if digest != digests[old.id]:
                judged = self.pairs.judged_entries() if judged is None else judged
                outcome["kept" if old.id in judged else "replaced"].append(entry.name)
                if old.id not in judged:
                    self._fill(old.id, entry, digest)
        return outcome

    def _fill(self, number: int, entry: Entry, digest: str) -> None:
        row = digest, entry.link, entry.text, number
        self._run("UPDATE entries SET digest = ?, link = ?, text = ? WHERE id = ?", row)
        self._run("DELETE FROM files WHERE entry = ?", (number,))
        for file in entry.files:
            self._run(
                "INSERT INTO files VALUES (?, ?, ?, ?)", (_secret(), number, file.suffix, file.content())
            )

    def _check_prompts(self, entries: list[Entry]) -> None:
        first = self._run("SELECT prompt FROM entries LIMIT 1").fetchone()
        has_prompts = bool(first[0] if first else any(entry.prompt for entry in entries))
        for entry in entries:
            if bool(entry.prompt) != has_prompts:
                fault = "no prompt, and other entries do" if has_prompts else "a prompt, and others do not"
                raise PrefrankError(
                    f"{quoted(entry.name)} has {fault}. Give a prompt to all of them, or to none."
                )

    def withdraw(self, name: str, withdrawn: bool) -> bool:
        """Take an entry, or all of a model's answers, out of the study or back in. Say if there was one."""
        return self._run("UPDATE entries SET withdrawn = ? WHERE name = ?", (withdrawn, name)).rowcount > 0


def _judge_name(name: str, roles: Mapping[str, Role], role: Role) -> str:
    """Return a name that a judge of this role may have, given the roles of the names in use."""
    check_name(name, "A judge")
    key = name.strip().casefold()
    if key in ("organiser", "crowd"):
        raise PrefrankError(f"{quoted(name)} is the name of a special link. Call the judge otherwise.")
    if key in roles and (roles[key] == "machine") != (role == "machine"):
        raise PrefrankError(
            f"A person and a machine cannot both be {quoted(name)}. Call the judge otherwise."
        )
    return name.strip()


def _secret() -> str:
    """128 random bits, without the punctuation that mail and chat programs cut from the end of a link."""
    return secrets.token_hex(16)
