"""Comparisons, in each of the forms in which they are written down."""

from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons
from prefrank.evidence.roster import Roster
from prefrank.reading.builders.groups import as_fields, counts_in, describing_ids, weight_of
from prefrank.reading.builders.repeats import Games, listed_again, one_verdict_each, turned
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.outcomes import Outcomes, outcomes_of
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.results import TRUTHS

_FEW_TYPOS = 3
_BY_POSITION = r"(?i)^\W*(a|b|first|second|left|right)\b"
_VENUES = {"home": 0.0, "h": 0.0, "away": -1.0, "a": -1.0, "n": 1.0}


class FixtureTable(NamedTuple):
    """Games as ties, in the table's order, beside the table's own columns."""

    games: Comparisons
    own: pl.DataFrame
    is_away: Flags
    """The rows whose first side plays away. In ``games`` the host is side a, so theirs are exchanged."""
    is_again: Flags
    """The second row of each game that is listed for both its sides."""

    def each_once(self) -> Comparisons:
        """Return the games that are to be played."""
        if not self.is_again.any():
            return self.games
        note(f"{counted(int(self.is_again.sum()), 'fixture')} listed once for each side will be played once.")
        games = self.games.subset(~self.is_again)
        return replace(games, sided=games.at_home)


class GameRows:
    """The columns of games, row by row, and the evidence that they make."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.sided = rows, rows.has("a")
        self._roles = ("a", "b") if self.sided else ("winner", "loser")
        self.items, self._players = rows.ids(*self._roles)
        self._split = rows.width(self._roles[0])
        self.a, self.b = self._players[0], self._players[self._split]
        self._effects = {f"covariate {name}": name for name in rows.roles.covariates}
        alone = np.zeros(len(self.a), np.bool_)
        for (at, mine), (other, theirs) in combinations(enumerate(self._players), 2):
            twice = (mine == theirs) & (mine >= 0)
            if (at < self._split) != (other < self._split):
                self._flag_repeats(twice, mine)
            elif twice.any():
                self._players[other], alone = np.where(twice, -1, self._players[other]), alone | twice
        if alone.any():
            where = rows.where(int(alone.argmax()))
            note(f"A player who fills two seats of a side plays alone, as at {where}.")

    def _flag_repeats(self, repeated: Flags, code: Codes) -> None:
        fault = "plays itself" if len(self._players) == 2 else "is on both sides"
        self.rows.flag(repeated, lambda row: f"{self.items.name_some(code[[row]])} {fault}")

    def comparisons(self, *, keeps_scores: bool = False) -> Comparisons:
        """Build the comparisons."""
        rows = self.rows
        counts = _wins_and_ties(rows) if rows.has("wins_a") else {}
        games, tables = self._settled((counts or self._results()) | {"weight": weight_of(rows)})
        self._put_in_words(games, tables)
        if (again := listed_again(rows, games, tables["items"])).any():
            count = counted(int(again.sum()), "total" if counts else "game")
            note(f"{rows.name} lists {count} once for each side, so each counts once.")
            games = {name: column[~again] for name, column in games.items()}
            # Without a venue, which of a game's two rows was kept says nothing.
            self.sided = "away" in games
        if "neutral" in games and not self.sided:
            note(f"No side is known to be at home, so {quoted(rows.roles.name('neutral'))} is not used.")
        games = turned(games, games.pop("away")) if "away" in games else games
        if "second outcome" in games:
            games = _in_both_orders(games)
        if rows.request.duplicates and not rows.request.keeps_repeated_games:
            games = one_verdict_each(rows, games)
        if counts:
            weight = np.concatenate([games.pop(name) * games.get("weight", 1.0) for name in counts])
            outcome = np.repeat([1.0, 0.0, 0.5], len(games["a"]))
            games = {role: np.tile(column, 3) for role, column in games.items()}
            games |= {"weight": weight, "outcome": outcome}
        if "weight" in games and not games["weight"].any():
            raise PrefrankError(f"No comparisons in {rows.name}: every count or weight is 0.")
        if "time" not in games and not keeps_scores:
            # Only a method that follows time uses the scores, and they would keep identical games apart.
            games = {role: column for role, column in games.items() if not role.startswith("score_")}
        effects = {name: games.pop(key) for key, name in self._effects.items()}
        return Comparisons.from_codes(sided=self.sided, covariates=effects, **tables, **games)

    def _put_in_words(self, games: Games, tables: dict[str, Any]) -> None:
        games = {name: column[:1000] for name, column in games.items()}
        lead = games["wins_a"] - games["wins_b"] if "wins_a" in games else games["outcome"] - 0.5
        row = int((lead != 0).argmax())
        game, won = {name: column[row] for name, column in games.items()}, lead[row] >= 0
        sides = "ab" if won else "ba"
        winner, loser = (tables["items"].name_some(games[side][[row]]) for side in sides)
        words = f"{winner} {'beat' if lead[row] else 'tied with'} {loser}"
        unit = "wins" if "wins_a" in game else "score"
        amounts = [game.get(f"{unit}_{side}", 0) for side in sides]
        if sum(amounts) > 1:
            words += f" by {amounts[0]:g}{' wins' * (unit == 'wins')} to {amounts[1]:g}"
        if tables["at_home"] and not game.get("neutral"):
            words += ", at home" if won != game.get("away", False) else ", away"
        words += f", {game['weight']:g} times" if game.get("weight", 1) != 1 else ""
        words += ", and the pair was also judged the other way round" * ("second outcome" in game)
        words += f", says {tables['users'].name_some(games['user'][[row]])}" if "user" in game else ""
        self.rows.put_in_words(words, row)

    def fixtures(self) -> FixtureTable:
        """Build the games without their results."""
        own = self.rows.own_columns()
        columns, tables = self._settled({})
        count, is_again = len(columns["a"]), listed_again(self.rows, columns, tables["items"])
        is_away = columns.pop("away", np.zeros(count, np.bool_))
        columns = turned(columns, is_away) if is_away.any() else columns
        effects = np.array([columns.pop(key) for key in self._effects]).reshape(-1, count)
        games = Comparisons(
            outcome=np.full(count, 0.5),
            weight=np.ones(count),
            covariates=np.ascontiguousarray(effects.T),
            covariate_names=tuple(self.rows.roles.covariates),
            sided=self.sided,
            **tables,
            **columns,
        )
        return FixtureTable(games, own[self.rows.kept(np.arange(len(own)))], is_away, is_again)

    def _settled(self, more: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Settle the rows, and return their columns, with ``more``, and the tables of their ids."""
        rows = self.rows
        columns = more | _venues(rows)
        # The winner's venue says who was at home, as well as two sides do.
        self.sided |= "away" in columns
        for nth, (key, name) in enumerate(self._effects.items()):
            columns[key] = rows.numbers(rows.cells("covariate", nth), f"covariate {quoted(name)}")
        described = describing_ids(rows)
        columns["time"] = rows.time()
        rows.settle()

        columns = {role: rows.kept(column) for role, column in columns.items() if column is not None}
        tables = self._sides(columns)
        tables |= as_fields(rows, described) | {"at_home": rows.roles.says_home() or "away" in columns}
        columns |= {role: tables.pop(role) for role in described}
        return columns, tables

    def without_result(self) -> Flags:
        """Flag the rows that have no result yet."""
        rows, needed = self.rows, self.rows.roles.form.needed
        waiting = rows.standing() & (needed == ("a", "b") or needed[-1] in ("outcome", "score_b", "margin"))
        if "outcome" in needed:
            unplayed = self._read_outcomes(0).unplayed
            return waiting & (rows.blanks("outcome") | (False if unplayed is None else unplayed))
        for role in needed[2:] if waiting.any() else ():
            values, _, doubtful = rows.cells(role).parsed()
            waiting &= np.isnan(values) & ~doubtful
        return waiting

    def pending(self) -> pl.DataFrame:
        """Set aside the rows that have no result yet, and return their ``a, b, judge`` as text."""
        rows, waiting = self.rows, self.without_result()
        rows.leave_out(waiting, "no result yet")
        sides = {"a": self.items.text.gather(self.a[waiting]), "b": self.items.text.gather(self.b[waiting])}
        judges = rows.labels("user") if rows.has("user") else None
        judge = pl.lit(None) if judges is None else judges.column().filter(waiting)
        return pl.DataFrame(sides).with_columns(judge=judge).cast(pl.String)

    def _sides(self, columns: dict[str, Any]) -> dict[str, Any]:
        codes = [self.rows.kept(code) for code in self._players]
        if len(codes) == 2:
            items, (columns["a"], columns["b"]) = only_used(self.items, *codes)
            return {"items": items}
        count = len(codes[0])
        side = np.concatenate([np.arange(count) + count * (at >= self._split) for at in range(len(codes))])
        player = np.concatenate(codes)
        players, (present,) = only_used(self.items, player[player >= 0])
        roster, teams, team = Roster.of_sides(players, side[player >= 0], present)
        columns["a"], columns["b"] = team[:count], team[count:]
        return {"items": teams, "roster": roster}

    def _results(self) -> dict[str, Floats]:
        rows, needed = self.rows, self.rows.roles.form.needed
        if "margin" in needed:
            margin = rows.numbers(rows.cells("margin"), "margin", blanks=True)
            rows.leave_out(np.isnan(margin), "no margin")
            return _by_scores(margin.clip(0), (-margin).clip(0))
        if "score_a" in needed:
            of_a, of_b = rows.cells("score_a"), rows.cells("score_b")
            first = rows.numbers(of_a, "score_a", blanks=True, beside=of_b)
            second = rows.numbers(of_b, "score_b", blanks=True, beside=of_a)
            rows.leave_out(np.isnan(first) & np.isnan(second), "no scores")
            rows.flag(np.isnan(first) | np.isnan(second), "one of the scores is missing")
            return _by_scores(first, second)
        scores = {}
        if rows.has("score_a") and rows.has("score_b"):
            read = {role: rows.cells(role).parsed()[0] for role in ("score_a", "score_b")}
            scores = {role: np.where(np.isfinite(values), values, np.nan) for role, values in read.items()}
        if self.sided:
            found = self._outcomes(0, scores) | scores
            if rows.width("outcome") > 1:
                found["second outcome"] = self._second_verdicts(found["outcome"])
            return found
        tied = _tied(rows)
        if scores and (level := (scores["score_a"] == scores["score_b"]) & ~tied).any():
            if "tie" in rows.roles.name("winner").lower():
                tied |= level
            else:
                count = counted(int(level.sum()), "row")
                note(f"In {count} the scores are level, and the named winner still wins.")
        return {"outcome": 1 - tied / 2} | scores

    def _second_verdicts(self, first: Floats) -> Floats:
        """Some programs call the sides A and B as they were shown, so the second verdict's A is side b."""
        second, standing = self._outcomes(1, {})["outcome"], self.rows.standing()
        is_positional = self.rows.labels("outcome", 1).values.cast(pl.String).str.contains(_BY_POSITION).any()
        if is_positional and standing.sum() > 1 and np.cov(first[standing], second[standing])[0, 1] < 0:
            note("The second verdicts contradict the first, so they are read as naming the sides as shown.")
            return 1 - second
        return second

    def _read_outcomes(self, nth: int) -> Outcomes:
        rows, found = self.rows, self.rows.roles.columns
        headers = [rows.roles.table.names[at] for at in (found["a"][0], found["b"][0], found["outcome"][nth])]
        return outcomes_of(
            rows.labels("outcome", nth), self.items, self.a, self.b, headers, rows.request.outcomes
        )

    def _outcomes(self, nth: int, scores: dict[str, Floats]) -> dict[str, Floats]:
        rows, labels, found = self.rows, self.rows.labels("outcome", nth), self._read_outcomes(nth)
        if found.unplayed is not None:
            rows.leave_out(found.unplayed, "no result yet")
        if scores:
            lacks_scores = np.isnan(scores["score_a"]) & np.isnan(scores["score_b"])
            rows.leave_out(rows.blanks("outcome") & lacks_scores, "no scores")

        def fault(row: int) -> str:
            text = labels.text(row)
            return f"outcome {quoted(text)} is neither side nor a tie" if text else "the outcome is empty"

        unread = np.isnan(found.share) & rows.standing()
        most_typos = max(_FEW_TYPOS, len(unread) / 10)
        if rows.flag(unread, fault) and (unread & ~rows.blanks("outcome")).sum() > most_typos:
            rows.advise(
                "Leaving out every row of one result would bias the scores. An outcome is a, b, tie, the "
                "winner's name, a score such as 2-1, or side a's share from 0 to 1. Say what other words "
                f"mean with {option('outcomes')}.",
                may_skip=False,
            )
        if found.undecided is not None:
            doubt = "is one side's name, and a word for the other side (write left or right)"
            rows.flag_cells(found.undecided, "outcome", labels, doubt)
        in_cell = {} if found.scores is None else dict(zip(("score_a", "score_b"), found.scores, strict=True))
        return {"outcome": found.share} | in_cell


def _by_scores(first: Floats, second: Floats) -> dict[str, Floats]:
    share = np.where(first > second, 1.0, np.where(first < second, 0.0, 0.5))
    return {"outcome": share, "score_a": first, "score_b": second}


def _tied(rows: Rows) -> Flags:
    """Beside a winner and a loser, a column of ties says in which rows neither won."""
    tied = np.zeros(len(rows.standing()), dtype=np.bool_)
    for nth in range(rows.width("ties")):
        cells = rows.cells("ties", nth)
        truth = np.nan_to_num(cells.plain)
        truth[cells.odd_rows] = _truths(cells.odd_text)
        if rows.flag(~np.isin(truth, (0, 1)), "the tie is neither true nor false"):
            rows.offer_to_switch_off("ties")
        tied |= truth == 1
    return tied


def _in_both_orders(games: Games) -> Games:
    """The two verdicts on a pair share their errors, as votes on one prompt do."""
    second, count = games.pop("second outcome"), len(games["a"])
    games.setdefault("prompt", np.arange(count))
    both = {name: np.tile(column, 2) for name, column in games.items()}
    return turned(both | {"outcome": np.append(games["outcome"], second)}, np.arange(2 * count) >= count)


def _wins_and_ties(rows: Rows) -> dict[str, Floats]:
    others = {"wins_a": "wins_b", "wins_b": "wins_a"}
    wins = {role: counts_in(rows, role, beside=rows.cells(other)) for role, other in others.items()}
    ties = [counts_in(rows, "ties", nth) for nth in range(rows.width("ties"))]
    return wins | {"ties": sum(ties, np.zeros(len(wins["wins_a"])))}


def _venues(rows: Rows) -> dict[str, Flags]:
    """Flag the games on neutral ground and, where the column says so, those that side a played away."""
    if not rows.has("neutral"):
        return {}
    labels = rows.labels("neutral")
    says_where = labels.values.cast(pl.String).str.contains("(?i)^(home|away|h|a)$").any()
    truth = _truths(labels.values, TRUTHS | (_VENUES if says_where else {}))[labels.code]
    unread = np.isnan(truth) & rows.standing()
    if "neutral" in rows.roles.guessed and unread.any():
        row = int(unread.argmax())
        rows.give_up("neutral", row, f"flag {quoted(labels.text(row))} is neither true nor false")
        return {}
    rows.flag_cells(unread, "neutral", labels, "is neither true nor false")
    return {"neutral": truth == 1} | ({"away": truth == -1} if says_where else {})


def _truths(cells: pl.Series, meanings: dict[str, float] = TRUTHS) -> Floats:
    words = cells.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    return words.replace_strict(meanings, default=None, return_dtype=pl.Float64).cast(pl.Float64).to_numpy()
