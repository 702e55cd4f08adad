"""What headers suggest about the roles of their columns. The cells have the last word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from prefrank.reading.formats.table import INDEX


def word_list(text: str) -> list[str]:
    """Return words that are written with spaces between them."""
    return text.split()


_ITEMS = (
    "item movie film title product book isbn asin song track artist album joke game anime beer wine recipe "
    "restaurant business show entry submission paper proposal project essay script candidate applicant "
    "option alternative model system driver horse athlete runner rider skater competitor contestant player "
    "team document doc object video article page sku"
)
_WINNERS = "sieger gewinner ganador vencedor gagnant vainqueur vincitore winnaar"
NAMES = {
    "user": "user uid rater reviewer judge juror voter worker annotator customer respondent grader assessor "
    "evaluator critic member viewer reader person participant subject performer visitor shopper listener "
    "voterno examiner marker household",
    "item": _ITEMS + " iid name stockcode",
    "rating": "rating stars star score grade mark points value rate overall bookrating starrating "
    "userrating myrating yourrating punkte puntos pontos punteggio",
    "list": "list race ballot ranking event contest heat competition query question round session "
    "racename eventname",
    "place": "place rank position pos placing placement finish finishposition finishingposition order "
    "positiontext finalrank platz rang puesto posicion classement",
    "winner": "winner winningteam winnerteam winnermodel won victor chosen preferred better "
    f"winnertie {_WINNERS}",
    "loser": "loser losingteam loserteam losermodel lost defeated rejected worse notchosen losertie "
    "verlierer perdedor perdant perdente verliezer",
    "outcome": "outcome winner result preference preferred choice chosen verdict vote label ftr ft fulltime "
    f"finalscore score scores scoreft wl winloss fulltimeresult ergebnis resultado resultat {_WINNERS}",
    "ties": "ties tie tied draws draw drawn tij tiesbothbad tiebothbad bothbad winnertie",
    "weight": "weight count weights counts frequency freq wins quantity n qty times ngames numgames nvotes "
    "numvotes voters ballots plays playcount",
    "neutral": "neutral isneutral neutralvenue neutralsite neutralground",
    "time": "date timestamp tstamp datetime time createdat matchdate gamedate tourneydate ratedat "
    "invoicedate eventtime playedat dateplayed utcdate ts day",
    "cluster": "cluster",
    "prompt": "prompt question instruction query",
    "team": "team side crew boat",
    "venue": "track circuit course grandprix gp stage regatta tournament match game",
    "event": "eventtype event action behavior behaviour behaviortype interaction",
    "basket": "basket order session invoice invoiceno transaction cart",
    "task": "task",
    "margin": "",
    "chosen": "chosen choice selected picked pick choose chose best most",
    "worst": "worst least",
    "category": "",
}
"""For each role, its squashed names. The first is preferred to all the others."""

VOTING_WORDS = word_list("vote model left chosen prefer better select choice essay response")
"""In a header, these show that somebody chose between the sides, who did not play a game."""

Marks = tuple[str, ...]
SIDE_MARKS: list[Marks] = re.findall(
    r"(\w+)/(\w+)",
    "a/b left/right home/away home/visitor 1/2 x/y i/j ij/ji first/second one/two white/black red/blue "
    "player/opponent team/opponent team/opp model/opponent heim/gast local/visitante domicile/exterieur "
    "mandante/visitante",
)
RESULT_MARKS: list[Marks] = re.findall(
    r"(\w+)/(\w+)",
    "winner/loser winning/losing win/lose won/lost w/l chosen/notchosen chosen/rejected "
    "selected/notselected preferred/notpreferred",
)
SIDE_STEMS = {"", "side", "journal", "fighter", "club", "variant", "image", "generator", "p", *_ITEMS.split()}
SCORE_STEMS = {"score", "scores", "goals", "goal", "points", "pts", "runs", "teamscore", "teamgoal"}
SCORE_STEMS |= {"scorefulltime", "playerscore", "playerpoints", "pscore", "ppoints", "games", "sets"}
SCORE_STEMS |= {"tore", "goles", "gols", "placar", "buts"}
WIN_STEMS = {"wins", "win", "won", "w", "votes", "winnermodel", "winner"}
SUMMARIES = {"total", "totals", "sum", "mean", "average", "avg", "median"}

ROLE_WORDS = {role: names.split() for role, names in NAMES.items()}
_BOOKKEEPING = word_list(
    "id no nr index round week season year month turn rank seed elo age price attendance board unnamed "
    "duration time seconds minutes latency"
)
_SPELLED_OUT = {"fthg": "homescore", "ftag": "awayscore", "gf": "teamscore", "ga": "opponentscore"}
_ROW_IDS = ("id", "index", "unnamed0", "indexlevel0", "responseid", "user")
# Merely ending in id is not enough where any word may be an item, as Madrid shows.
_LABELS_ROWS = re.compile(rf"^$|^{INDEX}$|(?i:^(name|index|unnamed: 0)$|(^|[\W_])id$)|[a-z]I[dD]$")


class Pair(NamedTuple):
    """Two columns whose names differ only in the mark of a side, such as home_team and away_team."""

    first: int
    second: int
    stem: str
    marks: Marks


@lru_cache(maxsize=4096)
def squashed(text: str) -> str:
    """Return only the letters and digits, in lower case, and without RecBole's types such as ``:token``."""
    return re.sub(r":(token|float)$|[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Split a header into its words and numbers: itemDescription, Q1_a."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def bare(name: str) -> str:
    """Return the squashed name without an ending that says only how the thing is identified."""
    word = squashed(name)
    return word if word in ("uid", "iid") else _SPELLED_OUT.get(word) or re.sub(r"(?<=.)(id|name)$", "", word)


def is_id(name: str) -> bool:
    """Whether a column says that it holds ids, as opposed to names."""
    return squashed(name).endswith("id") or squashed(name) in ("isbn", "asin")


def is_bookkeeping(name: str) -> bool:
    """Whether a header says that its numbers identify or describe a row, and are no count or mark."""
    return not set(words_of(name)).isdisjoint(_BOOKKEEPING)


def columns_for(role: str, names: Sequence[str]) -> list[int]:
    """Return the columns whose whole header has the best claim to a role."""
    words, stems = ROLE_WORDS[role], [bare(name) for name in names]
    claims = [at for at, stem in enumerate(stems) if stem in words]
    if role in ("place", "rating", "weight"):
        claims = [at for at in claims if not is_id(names[at])]
    if role == "outcome":
        claims = [at for at in claims if not stems[at].startswith("score")] or claims
    if role == "time":
        return sorted(claims, key=lambda at: words.index(stems[at]))[:1]
    return [at for at in claims if stems[at] == words[0] and role != "ties"] or claims


def names_a_role(name: str) -> bool:
    """Whether this is a word that headers use."""
    stem = bare(name)
    return any(stem in words for words in ROLE_WORDS.values())


def pairs(names: Sequence[str], marks: Sequence[Marks] = SIDE_MARKS) -> Iterator[Pair]:
    """Yield every two columns that are the two sides of one thing."""
    position = {(bare(name), is_id(name)): at for at, name in enumerate(names)}
    for (word, identifies), first in position.items():
        for mark, other in (two for two in marks if two[0] in word):
            inside = [found.start() for found in re.finditer(mark, word) if mark.isdigit() or len(mark) > 3]
            for at in dict.fromkeys([len(word) - len(mark), 0, *inside, *[4] * word.startswith("team")]):
                before, after = word[:at], word[at + len(mark) :]
                second = position.get((before + other + after, identifies))
                if word.startswith(mark, at) and second is not None:
                    yield Pair(first, second, before + after, (mark, other))


def families(names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Return the columns that differ in one word or number: "pf" has pf1 for "1" and pf2 for "2"."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for at, words in enumerate(map(words_of, names)):
        for nth, word in enumerate(words):
            found["".join(words[:nth] + words[nth + 1 :])].setdefault(word, at)
    return {stem: own for stem, own in found.items() if len(own) > 1 and stem and not stem.isdigit()}


def side_marks(name_a: str, name_b: str, marks: Sequence[Marks] = SIDE_MARKS) -> Marks:
    """Return the words that tell two columns apart, the first column's first."""
    pair = next(pairs([name_a, name_b], marks), None)
    return () if pair is None else pair.marks if pair.first == 0 else pair.marks[::-1]


def labels_rows(name: str) -> bool:
    """Whether the header of a sheet's column says that it labels the rows, and so is no item."""
    return bool(_LABELS_ROWS.search(name))


def is_row_id(name: str) -> bool:
    """Whether a column identifies a row or its author, whatever its cells hold."""
    return squashed(name) in _ROW_IDS or (is_id(name) and bool(columns_for("user", [name])))


def id_or_name(claims: list[int], names: list[str], *, prefer_ids: bool) -> list[int]:
    """Choose between the id and the name of one thing. Catalogues repeat titles; boards show names."""
    if len({bare(names[at]) for at in claims} - {"title", "name"}) > 1:
        return claims
    return [at for at in claims if is_id(names[at]) == prefer_ids] or claims


def id_beside(position: int, names: list[str], role: str) -> int | None:
    """Return the column of ids that belongs to a column of names, if there is one."""
    if is_id(names[position]):
        return None
    rivals = columns_for(role, names) if role == "item" else []
    twins = (at for at, name in enumerate(names) if bare(name) == bare(names[position]) or at in rivals)
    return next((at for at in twins if is_id(names[at])), None)


def item_columns(names: list[str], taken: list[int]) -> list[int]:
    """Return the columns of a side file that could name the items."""
    free = ["" if at in taken else name for at, name in enumerate(names)]
    if exact := [at for at, name in enumerate(free) if squashed(name) == "item"]:
        return exact
    named = columns_for("item", free)
    plain_id = [at for at, name in enumerate(free) if squashed(name) == "id"]
    any_id = [at for at, name in enumerate(free) if is_id(name)]
    return [at for at in named if is_id(free[at])] or plain_id or named or any_id
