"""The spellings of a result: a side, a tie, a share of the win, a score, a pick or a place."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import option
from prefrank.reading.schema.sample import Sample, number
from prefrank.reading.schema.vocabulary import Marks, bare, side_marks, squashed, word_list, words_of


def _spellings(words: Mapping[float, str]) -> dict[str, float]:
    return {word: float(value) for value, listed in words.items() for word in listed.split(" ")}


_OF_SIDES = _spellings({1: "a modela left first", 0: "b modelb right second"})
_OF_RESULTS = _spellings({1: "w win won true wl", 0: "l loss lost lose false lw", 0.5: "t dd"})
TIES = _spellings(
    {0.5: "tie tied draw drawn d tiebothbad tieinconsistent tiebothgood bothgood bothbad equal same"}
)
PICKS = _spellings(
    {1: "1 true t yes y x best most chosen selected w", 0: "0 false f no n na l ", -1: "-1 worst least"}
)
TRUTHS = _spellings({1: "true t yes y x 1 1.0 neutral", 0: "false f no n 0 0.0 "})
DID_NOT_FINISH = word_list(
    "dnf dq dsq disq disqualified nc ret retired r d e n ex excluded otl pu ur fell cut mc notclassified"
)
DID_NOT_START = word_list("dns dnq dnpq dnc dnp wd w withdrawn withdrew f scr scratched nr abs absent")

_RESULTS_AS_PLACES = _spellings({1: "win won winner draw tie", 2: "loss lose lost loser"})
_VERDICT_WORDS = word_list(
    "is was much slightly significantly somewhat clearly strongly better preferred prefer wins win won model "
    "response answer option output system sys side team player assistant"
)
_MEANINGS = {"a": 1.0, "b": 0.0, "tie": 0.5, "none": np.nan, "best": np.nan, "worst": np.nan}
_NO_CONTEST = ("ncnc", "postponed", "cancelled", "canceled", "abandoned")
_SET = r"(\d{1,4})\s*[-–—−:]\s*(\d{1,4})"
_SCORE = re.compile(rf"(?:([wldt])\s+)?((?:{_SET}[\s,;/]*)+)(?:a\.?e\.?t\.?|\d?ot|so)?")
_JSON_SCORE = re.compile(r'\["?(\d+)"?, ?"?(\d+)"?\]')
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PLACE = re.compile(r"(?:[t=#p]|rank |choice )?(\d{1,6})(?:st|nd|rd|th|[.=°º])?(?: \D*)?")


class Meanings(NamedTuple):
    """For each label: side a's share or NaN, the two scores or NaN, and whether the game has no result."""

    share: Floats
    scores: Floats
    unplayed: Flags


def plain(cell: object) -> str:
    """Return a word of an outcome as it is compared: in any case, and with 1.0 as 1."""
    return str(cell).strip().lower().removesuffix(".0")


def given_outcomes(outcomes: Mapping[Any, str] | str | None) -> dict[str, str]:
    """Check what the user says that the words of the outcome column mean."""
    listed: Sequence[tuple[object, str]]
    if isinstance(outcomes, str):
        listed = re.findall(r"(.*?)=\s*(\w+)\s*(?:,|$)|$", outcomes)[:-1] or [(outcomes, "")]
    else:
        listed = list((outcomes or {}).items())
    if any(plain(meaning) not in _MEANINGS for _, meaning in listed):
        raise PrefrankError(
            f"{option('outcomes')} gives each word one of the meanings {', '.join(_MEANINGS)}, as in "
            f"{option('outcomes', 'V=a,D=b,N=tie')}, not {quoted(outcomes)}."
        )
    return {plain(word): plain(meaning) for word, meaning in listed}


def meanings(labels: pl.Series, headers: Sequence[str], told: Mapping[str, str]) -> Meanings:
    """Read the distinct cells of a column of outcomes, beside the headers of side a, side b and its own."""
    value = labels.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    worded = np.flatnonzero(np.isnan(value))
    texts = labels.gather(worded).to_list()
    keys, marks = [squashed(text) for text in texts], side_marks(headers[0], headers[1])
    words = _vocabulary(headers, marks, keys)
    share, scores = _numeric_shares(value, keys, words, marks, headers[2]), np.full((2, len(labels)), np.nan)
    for at, text, key in zip(worded, texts, keys, strict=True):
        if found := score_of(text):
            share[at], scores[0, at], scores[1, at] = found
        elif verdict := re.fullmatch(r"\W*([AB]) ?(>+|=) ?[AB]\W*", text):
            share[at] = 0.5 if verdict[2] == "=" else verdict[1] == "A"
        else:
            is_half = text == "=" or (key in ("12", "1212") and ("/" in text or "½" in text))
            share[at] = 0.5 if is_half else words.get(key, _side_in(text, marks))
    if winning_side(headers) == "b":
        # Under a header such as away_win, 1 and true speak of side b.
        is_truth = np.isin(value, (0, 1))
        is_truth[worded] = np.isin(keys, ("true", "false", "yes", "no"))
        share = np.where(is_truth, 1 - share, share)
    unplayed = (labels == "*").to_numpy().copy()
    has_scores = (~np.isnan(scores[0])).any() and not set(labels) <= {"1-0", "0-1", "1/2-1/2", "½-½", "*", ""}
    unplayed[worded] |= np.isin(keys, _NO_CONTEST + ("", "v", "vs", "pp", "tbd") * int(has_scores))
    for nth, word in enumerate(map(plain, labels) if told else ()):
        if word in told:
            share[nth], scores[:, nth], unplayed[nth] = _MEANINGS[told[word]], np.nan, told[word] == "none"
    return Meanings(share, scores, unplayed)


def score_of(text: str) -> tuple[float, float, float] | None:
    """Return side a's share and both totals from 2-1, 3:1, [3, 0] or sets such as 6-4 3-6 7-6(5)."""
    text = re.sub(r"\([^)]*\)", " ", _JSON_SCORE.sub(r"\1-\2", text)).strip().lower()
    if len(text) > 80 or re.search(r"\d{4}", text) or not (found := _SCORE.fullmatch(text)):
        return None
    sets = np.array(re.findall(_SET, found[2]), dtype=np.float64)
    share = (1 + np.sign(np.sign(sets[:, 0] - sets[:, 1]).sum())) / 2
    first, second = sets.sum(axis=0)
    # "L 3-1" puts the winner's score first.
    stated = {"w": 1.0, "l": 0.0}.get(found[1], share)
    return (stated, first, second) if stated == share else (stated, second, first)


@lru_cache(maxsize=4096)
def place_of(text: str) -> float | None:
    """Return the place in 3, 3rd, T3, =3, "3 (worst)" or "Third choice", or a time's seconds."""
    text = text.strip().lower()
    if (word := text.partition(" ")[0]) in ORDINALS:
        return ORDINALS.index(word) + 1
    if clock := re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)", text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + (number(clock[3]) or 0)
    if text in _RESULTS_AS_PLACES:
        return _RESULTS_AS_PLACES[text]
    return float(found[1]) if (found := _PLACE.fullmatch(text)) else number(text)


def winning_side(headers: Sequence[str]) -> str | None:
    """Return the side of which a header such as home_win or "clip2 won" says that it won."""
    marks = side_marks(headers[0], headers[1]) or ("", "")
    for side, name, mark in zip("ab", headers, marks, strict=False):
        names = "|".join(filter(None, (squashed(name), bare(name), mark)))
        said = rf"(is|did|team|player|model|side)?({names})(team)?(wins?|won|iswinner|(is)?better|preferred)"
        if names and re.fullmatch(said, squashed(headers[2])):
            return side
    return None


def shares_in(sample: Sample, a: int, b: int, outcome: int, told: Mapping[str, str]) -> tuple[Floats, float]:
    """Return side a's share in each row of the sample, and the share of the filled cells that are results."""
    rows, labels = sample.rows(outcome, a, b), sorted(set(sample[outcome].cells))
    found = meanings(pl.Series(labels, dtype=pl.String), [sample.names[at] for at in (a, b, outcome)], told)
    share, unplayed = (dict(zip(labels, each, strict=True)) for each in (found.share, found.unplayed))
    shares = np.array([float(x == left) if x and x in (left, right) else share[x] for x, left, right in rows])
    known = [unplayed[row[0]] or not np.isnan(own) for row, own in zip(rows, shares, strict=True) if row[0]]
    return shares, sum(known) / len(known) if known else 1.0


def _numeric_shares(
    value: Floats, keys: list[str], words: dict[str, float], marks: Marks, header: str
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


def _side_in(text: str, marks: Marks) -> float:
    """Read a verdict such as "A is much better" or "Response 2"."""
    words = words_of(text)
    named = [word for word in words if word in marks]
    is_plain = len(words) > 1 and set(words) <= {*marks, *_VERDICT_WORDS}
    return float(named == [marks[0]]) if is_plain and len(named) == 1 else np.nan


def _vocabulary(headers: Sequence[str], marks: Marks, keys: list[str]) -> dict[str, float]:
    """Words name a side or tell of side a's result, never both: among B and W, the W is no win."""
    named = dict(zip(marks, (1.0, 0.0), strict=False))
    named |= {key: share for name, share in zip(headers, (1.0, 0.0), strict=False) if (key := squashed(name))}
    sides = (
        _OF_SIDES | named | {x + end: named[x] for x in named for end in ("win", "wins", "won", "isbetter")}
    )
    # In a league's H, D and A, the A is the away side and not side a.
    initials = {mark[0]: named[mark] for mark in marks if mark in ("home", "away", "white", "black")}
    initials |= {"a": 1 - named["home"]} if "home" in marks else {}
    results = _OF_RESULTS | (_spellings({1: "yes", 0: "no"}) if winning_side(headers) else {})
    options = [sides | initials, sides, results] if "b" not in keys or "b" in initials else [sides, results]
    return TIES | max(options, key=lambda words: len(words.keys() & keys))
