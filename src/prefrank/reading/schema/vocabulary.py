"""The words by which ordinary headers name the roles of their columns."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

_ITEMS = (
    "item movie film title product book isbn asin song track artist album joke game anime beer wine recipe "
    "restaurant business show entry submission paper proposal project essay script candidate applicant "
    "option alternative model system driver horse athlete runner rider skater competitor contestant player "
    "team document doc object video article page sku"
)
NAMES = {
    "user": "user uid rater reviewer judge juror voter worker annotator customer respondent grader assessor "
    "evaluator critic member viewer reader person participant subject performer visitor shopper listener "
    "voterno examiner marker household",
    "item": _ITEMS + " iid name stockcode",
    "rating": "rating stars star score grade mark points value rate overall bookrating starrating "
    "userrating myrating yourrating",
    "list": "list race ballot ranking event contest heat competition query question round session "
    "racename eventname",
    "place": "place rank position pos placing placement finish finishposition finishingposition order "
    "positiontext finalrank",
    "winner": "winner winningteam winnerteam winnermodel won victor chosen preferred better winnertie",
    "loser": "loser losingteam loserteam losermodel lost defeated rejected worse notchosen losertie",
    "outcome": "outcome winner result preference preferred choice chosen verdict vote label ftr ft fulltime "
    "finalscore score scores scoreft wl winloss fulltimeresult",
    "ties": "ties tie tied draws draw drawn tij tiesbothbad tiebothbad bothbad winnertie",
    "weight": "weight count weights counts frequency freq wins quantity n qty times ngames numgames nvotes "
    "numvotes voters ballots plays playcount",
    "neutral": "neutral isneutral neutralvenue neutralsite neutralground",
    "time": "date timestamp tstamp datetime time createdat matchdate gamedate tourneydate ratedat "
    "invoicedate eventtime playedat dateplayed utcdate ts day",
    "cluster": "cluster",
    "prompt": "prompt question instruction query",
    "team": "team side crew",
    "venue": "track circuit course grandprix gp stage regatta tournament match game",
    "event": "eventtype event action behavior behaviour behaviortype interaction",
    "basket": "basket order session invoice invoiceno transaction cart",
    "task": "task",
    "chosen": "chosen",
    "category": "",
}
"""For each role, its squashed names. The first is preferred to all the others."""

VOTING_WORDS = (
    "vote",
    "model",
    "left",
    "chosen",
    "prefer",
    "better",
    "select",
    "choice",
    "essay",
    "response",
)
"""In a header, these show that somebody chose between the sides, who did not play a game."""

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
    ("player", "opponent"),
    ("team", "opponent"),
    ("model", "opponent"),
)
RESULT_MARKS = (
    ("winner", "loser"),
    ("winning", "losing"),
    ("win", "lose"),
    ("won", "lost"),
    ("w", "l"),
    ("chosen", "notchosen"),
    ("chosen", "rejected"),
    ("selected", "notselected"),
    ("preferred", "notpreferred"),
)
SIDE_STEMS = {"", "side", "journal", "fighter", "club", "variant", "image", "generator", "p", *_ITEMS.split()}
SCORE_STEMS = {"score", "scores", "goals", "goal", "points", "pts", "runs", "teamscore", "teamgoal"}
SCORE_STEMS |= {"scorefulltime", "playerscore", "playerpoints", "pscore", "ppoints", "games", "sets"}
WIN_STEMS = {"wins", "win", "won", "w", "votes", "winnermodel", "winner"}

_WORDS = {role: names.split() for role, names in NAMES.items()}
_BOOKKEEPING = {
    "id",
    "no",
    "nr",
    "index",
    "round",
    "week",
    "season",
    "year",
    "month",
    "turn",
    "rank",
    "seed",
    "elo",
    "age",
    "price",
    "attendance",
    "board",
    "unnamed",
    "duration",
    "time",
    "seconds",
    "minutes",
    "latency",
}
_SPELLED_OUT = {"fthg": "homescore", "ftag": "awayscore"}


class Pair(NamedTuple):
    """Two columns whose names differ only in the mark of a side, such as home_team and away_team."""

    first: int
    second: int
    stem: str
    marks: tuple[str, str]


@lru_cache(maxsize=4096)
def squashed(text: str) -> str:
    """Return only the letters and digits, in lower case: "User ID" and user_id are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """Return the squashed name without an ending that says only how the thing is identified."""
    word = squashed(name)
    return _SPELLED_OUT.get(word) or (
        word if word in ("uid", "iid") else re.sub(r"(?<=.)(id|name)$", "", word)
    )


def is_id(name: str) -> bool:
    """Whether a column says that it holds ids, as opposed to names."""
    return squashed(name).endswith("id") or squashed(name) in ("isbn", "asin")


def is_bookkeeping(name: str) -> bool:
    """Whether a header says that its numbers identify or describe a row, and are no count or mark."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return not _BOOKKEEPING.isdisjoint(words)


def columns_for(role: str, names: Sequence[str]) -> list[int]:
    """Return the columns that have the best claim to a role."""
    words, stems = _WORDS[role], [bare(name) for name in names]
    claims = [at for at, stem in enumerate(stems) if stem in words]
    if role == "place":
        claims = [at for at in claims if not is_id(names[at])]
    if role == "ties":
        return claims
    if role == "outcome":
        claims = [at for at in claims if not stems[at].startswith("score")] or claims
    if role == "time":
        return sorted(claims, key=lambda at: words.index(stems[at]))[:1]
    return [at for at in claims if stems[at] == words[0]] or claims


def names_a_role(name: str) -> bool:
    """Whether this is a word that headers use."""
    stem = bare(name)
    return any(stem in words for words in _WORDS.values())


def pairs(names: Sequence[str], marks: Sequence[tuple[str, str]] = SIDE_MARKS) -> Iterator[Pair]:
    """Yield every two columns that are the two sides of one thing."""
    position = {(bare(name), is_id(name)): at for at, name in enumerate(names)}
    for (word, identifies), first in position.items():
        for mark, other in marks:
            inside = (
                [found.start() for found in re.finditer(mark, word)]
                if mark.isdigit() or len(mark) > 3
                else []
            )
            inside += [4] if word.startswith("team") else []
            for at in dict.fromkeys([len(word) - len(mark), 0, *inside]):
                before, after = word[:at], word[at + len(mark) :]
                if at >= 0 and word.startswith(mark, at) and (before + other + after, identifies) in position:
                    yield Pair(
                        first, position[before + other + after, identifies], before + after, (mark, other)
                    )
