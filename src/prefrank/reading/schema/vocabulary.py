"""The words by which ordinary headers name the roles of their columns."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_ITEMS = (
    "item movie film title product book isbn asin song track artist album joke game anime beer wine recipe "
    "restaurant business show entry submission paper proposal project essay script candidate applicant "
    "option alternative model system driver horse athlete runner rider skater competitor contestant player "
    "team document doc object"
)
NAMES = {
    "user": "user uid rater reviewer judge juror voter worker annotator customer respondent grader assessor "
    "evaluator critic member viewer reader person participant subject performer",
    "item": _ITEMS + " iid name stockcode sku",
    "rating": "rating stars star score grade mark points value rate overall bookrating starrating userrating",
    "list": "list race ballot ranking event contest heat competition query question round session",
    "place": "place rank position pos placing placement finish finishposition finishingposition order",
    "winner": "winner winningteam winnerteam winnermodel won victor chosen preferred better",
    "loser": "loser losingteam loserteam losermodel lost defeated rejected worse",
    "outcome": "outcome winner result preference preferred choice chosen verdict vote label ftr",
    "ties": "ties tie tied draws draw drawn tij tiesbothbad tiebothbad bothbad winnertie",
    "weight": "weight count weights counts frequency freq wins quantity",
    "neutral": "neutral isneutral neutralvenue neutralsite neutralground",
    "time": "date timestamp tstamp datetime time createdat matchdate gamedate tourneydate ratedat "
    "invoicedate day",
    "cluster": "cluster",
}
"""For each role, its squashed names. The first is preferred to all the others."""

SIDE_MARKS = (
    ("a", "b"),
    ("left", "right"),
    ("home", "away"),
    ("home", "visitor"),
    ("1", "2"),
    ("x", "y"),
    ("i", "j"),
    ("ij", "ji"),
    ("first", "second"),
    ("one", "two"),
    ("white", "black"),
    ("red", "blue"),
)
SIDE_STEMS = {"", "side", "journal", "fighter", "club", "variant", "image", *_ITEMS.split()}
SCORE_STEMS = {"score", "scores", "goals", "goal", "points", "pts", "runs", "teamscore", "teamgoal"}
WIN_STEMS = {"wins", "win", "won", "w", "votes", "winnermodel", "winner"}

_WORDS = {role: names.split() for role, names in NAMES.items()}
_SPELLED_OUT = {"fthg": "homescore", "ftag": "awayscore"}


class Pair(NamedTuple):
    """Two columns whose names differ only in the mark of a side, such as home_team and away_team."""

    first: int
    second: int
    stem: str
    marks: tuple[str, str]


def squashed(text: str) -> str:
    """Return only the letters and digits, in lower case: "User ID" and user_id are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def bare(name: str) -> str:
    """Return the squashed name without an ending that says only how the thing is identified."""
    word = squashed(name)
    return _SPELLED_OUT.get(word) or (
        word if word in ("uid", "iid") else re.sub(r"(?<=.)(id|name)$", "", word)
    )


def is_id(name: str) -> bool:
    """Whether a column says that it holds ids, as opposed to names."""
    return squashed(name).endswith("id") or squashed(name) in ("isbn", "asin")


def columns_for(role: str, names: Sequence[str]) -> list[int]:
    """Return the columns that have the best claim to a role."""
    words, stems = _WORDS[role], [bare(name) for name in names]
    claims = [at for at, stem in enumerate(stems) if stem in words]
    if role == "ties":
        return claims
    if role == "time":
        return sorted(claims, key=lambda at: words.index(stems[at]))[:1]
    return [at for at in claims if stems[at] == words[0]] or claims


def names_a_role(name: str) -> bool:
    """Whether this is a word that headers use."""
    stem = bare(name)
    return any(stem in words for words in _WORDS.values())


def pairs(names: Sequence[str]) -> Iterator[Pair]:
    """Yield every two columns that are the two sides of one thing."""
    position = {(bare(name), is_id(name)): at for at, name in enumerate(names)}
    for (word, identifies), first in position.items():
        for mark, other in SIDE_MARKS:
            before, after = word.removesuffix(mark), word.removeprefix(mark)
            for stem, twin in dict.fromkeys([(before, before + other), (after, other + after)]):
                if stem != word and (twin, identifies) in position:
                    yield Pair(first, position[twin, identifies], stem, (mark, other))
