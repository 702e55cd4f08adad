"""The spellings of a result: a side, a tie, a share of the win, a score, or a place."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats
from prefrank.reading.schema.sample import Sample, number
from prefrank.reading.schema.vocabulary import bare, pairs, squashed

_WINS = ("a", "modela", "left", "first", "w", "win", "won", "true")
_LOSSES = ("b", "modelb", "right", "second", "l", "loss", "lost", "lose", "false")
_TIES = (
    "tie",
    "tied",
    "draw",
    "drawn",
    "d",
    "tiebothbad",
    "tieinconsistent",
    "tiebothgood",
    "bothgood",
    "bothbad",
    "equal",
    "same",
    "12",
    "1212",
)
_UNPLAYED = ("", "v", "vs", "pp", "postponed", "cancelled", "canceled", "abandoned", "tbd")
_SET = r"(\d{1,4})\s*[-–—−:]\s*(\d{1,4})"
_SCORE = re.compile(rf"(?:([wldt])\s+)?((?:{_SET}[\s,;/]*)+)(?:a\.?e\.?t\.?|\d?ot|so)?")
_JSON_SCORE = re.compile(r'\["?(\d+)"?, "?(\d+)"?\]')
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PLACE = re.compile(r"(?:[t=#p]|rank |choice )?(\d{1,6})(?:st|nd|rd|th|[.=°º])?(?: \D*)?")

DID_NOT_FINISH = frozenset(
    [
        "dnf",
        "dq",
        "dsq",
        "disq",
        "disqualified",
        "nc",
        "ret",
        "retired",
        "r",
        "d",
        "e",
        "n",
        "ex",
        "excluded",
        "otl",
        "pu",
        "ur",
        "fell",
        "cut",
        "mc",
        "notclassified",
    ]
)
DID_NOT_START = frozenset(
    [
        "dns",
        "dnq",
        "dnpq",
        "dnc",
        "dnp",
        "wd",
        "w",
        "withdrawn",
        "withdrew",
        "f",
        "scr",
        "scratched",
        "nr",
        "abs",
        "absent",
    ]
)


class Meanings(NamedTuple):
    """For each label: side a's share or NaN, the two scores or NaN, and whether the game is yet to come."""

    share: Floats
    scores: Floats
    unplayed: Flags


def meanings(labels: pl.Series, name_a: str, name_b: str, header: str) -> Meanings:
    """Read the distinct cells of a column of outcomes, beside the names of the sides' columns and its own."""
    value = labels.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    worded = np.flatnonzero(np.isnan(value))
    texts = labels.gather(worded).to_list()
    keys, marks = [squashed(text) for text in texts], side_marks(name_a, name_b)
    words = _words(name_a, name_b, marks, keys)
    share, scores = _numeric_shares(value, keys, words, marks, header), np.full((2, len(labels)), np.nan)
    for at, text, key in zip(worded, texts, keys, strict=True):
        if found := score_of(text):
            share[at], scores[0, at], scores[1, at] = found
        elif key not in ("12", "1212") or "/" in text or "½" in text:
            share[at] = 0.5 if text == "=" else words.get(key, np.nan)
    if marks and winning_mark(header, marks) == marks[1]:
        # Under a header such as away_win, 1 and true speak of side b.
        is_truth = np.isin(value, (0, 1))
        is_truth[worded] = np.isin(keys, ("true", "false"))
        share = np.where(is_truth, 1 - share, share)
    unplayed = (labels == "*").to_numpy().copy()
    if (~np.isnan(scores[0])).any() and not set(labels) <= {"1-0", "0-1", "1/2-1/2", "½-½", "*", ""}:
        unplayed[worded] = np.isin(keys, _UNPLAYED)
    return Meanings(share, scores, unplayed)


def score_of(text: str) -> tuple[float, float, float] | None:
    """Return side a's share and both totals from 2-1, 3:1, [3, 0] or sets such as 6-4 3-6 7-6(5)."""
    text = re.sub(r"\([^)]*\)", " ", _JSON_SCORE.sub(r"\1-\2", text)).strip().lower()
    if len(text) > 80 or not (found := _SCORE.fullmatch(text)):
        return None
    sets = np.array(re.findall(_SET, found[2]), dtype=np.float64)
    if any(len(part) == 4 for part in re.findall(r"\d+", text)):
        return None
    share = (1 + np.sign(np.sign(sets[:, 0] - sets[:, 1]).sum())) / 2
    first, second = sets.sum(axis=0)
    # "L 3-1" puts the winner's score first.
    stated = {"w": 1.0, "l": 0.0}.get(found[1], share)
    return (stated, first, second) if stated == share else (stated, second, first)


def place_of(text: str) -> float | None:
    """Return the place in a cell such as 3, 3rd, T3, =3, "3 (worst)" or "Third choice"."""
    text = text.strip().lower()
    if (word := text.partition(" ")[0]) in _ORDINALS:
        return _ORDINALS.index(word) + 1
    return float(found[1]) if (found := _PLACE.fullmatch(text)) else number(text)


def side_marks(name_a: str, name_b: str) -> tuple[str, ...]:
    """Return the words that tell the two columns apart, side a's first."""
    pair = next(pairs([name_a, name_b]), None)
    return () if pair is None else pair.marks if pair.first == 0 else pair.marks[::-1]


def winning_mark(header: str, marks: Sequence[str]) -> str | None:
    """Return the side of which a header such as home_win or team2_won says that it won."""
    patterns = (rf"(?:is|team|player|model|side)?{mark}(?:team)?(?:wins?|won|iswinner)" for mark in marks)
    return next((m for m, p in zip(marks, patterns, strict=True) if re.fullmatch(p, squashed(header))), None)


def share_explained(sample: Sample, a: int, b: int, outcome: int, *, in_words: bool = False) -> float:
    """Return the share of a column's filled cells that are results. ``in_words`` counts no 0, 1 or true."""
    names, rows = sample.layout.names, [row for row in sample.rows if row[outcome]]
    cells = pl.Series([row[outcome] for row in rows], dtype=pl.String)
    found = meanings(cells, names[a], names[b], names[outcome])
    known = ~np.isnan(found.share) | found.unplayed
    if in_words:
        known &= np.array(
            [number(x) is None and squashed(x) not in ("true", "false") for x in cells], np.bool_
        )
    named = np.array([row[outcome] in (row[a], row[b]) for row in rows], dtype=np.bool_)
    return float((known | named).mean()) if rows else float(not in_words)


def _numeric_shares(
    value: Floats, keys: list[str], words: dict[str, float], marks: tuple[str, ...], header: str
) -> Floats:
    """A number is side a's share, unless the column as a whole shows that 1 and 2 are the sides."""
    given, numbered = value[~np.isnan(value)], set(marks) == {"1", "2"}
    first_side = 2 - value if marks != ("2", "1") else value - 1
    within = (value >= 1) & (value <= 2)
    is_preference = numbered and bare(header) == "preference" and (given > 1).any()
    if is_preference and (within | (value == 0) | np.isnan(value)).all():
        return np.where(within, first_side, np.where(value == 0, 0.5, np.nan))
    only_ties = all(key in ("", "x") or words.get(key) == 0.5 for key in keys)
    is_pools = only_ties and np.isin(given, (1, 2)).all() and len(given) > 0
    if is_pools:
        words.setdefault("x", 0.5)
    if (given == 2).any() and (is_pools or (numbered and np.isin(given, (0, 1, 2)).all())):
        return np.where(within, first_side, np.nan)
    return np.where((value >= 0) & (value <= 1), value, np.nan)


def _words(name_a: str, name_b: str, marks: tuple[str, ...], keys: list[str]) -> dict[str, float]:
    words = dict.fromkeys(_WINS, 1.0) | dict.fromkeys(_LOSSES, 0.0) | dict.fromkeys(_TIES, 0.5)
    if {"w", "l"}.intersection(keys):
        words["t"] = 0.5
    words |= dict(zip(marks, (1.0, 0.0), strict=False))
    if "home" in marks and "b" not in keys:
        # In a league's H, D and A, the A is the away side and not side a.
        words |= {"h": words["home"], "a": 1 - words["home"]}
    words |= {key: share for name, share in ((name_a, 1.0), (name_b, 0.0)) if (key := squashed(name))}
    sides = [*marks, *filter(None, (squashed(name_a), squashed(name_b)))]
    return words | {side + end: words[side] for side in sides for end in ("win", "wins", "won", "isbetter")}
