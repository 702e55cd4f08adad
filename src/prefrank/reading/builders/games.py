"""Comparisons, in each of the forms in which they are written down."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.evidence import Comparisons
from prefrank.evidence.roster import Roster
from prefrank.reading.builders.counts import counts_in, weight_of
from prefrank.reading.builders.groups import as_fields, describing_ids
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.outcomes import outcomes_of
from prefrank.reading.cells.rows import Rows

_FEW_TYPOS = 3
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "x", "1", "1.0", "neutral"), 1.0)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "", "0", "0.0"), 0.0)


class GameRows:
    """The columns of games, row by row, and the evidence that they make."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.sided = rows, rows.has("a")
        self._roles = ("a", "b") if self.sided else ("winner", "loser")
        self.items, self._players = rows.ids(*self._roles)
        self._split = rows.width(self._roles[0])
        self.a, self.b = self._players[0], self._players[self._split]
        for at, mine in enumerate(self._players):
            for theirs in self._players[at + 1 :]:
                self._flag_repeats((mine == theirs) & (mine >= 0), mine)
        self._covariates = rows.covariates

    def _flag_repeats(self, repeated: Flags, code: Codes) -> None:
        fault = "plays itself" if len(self._players) == 2 else "is in the game twice"
        self.rows.flag(repeated, lambda row: f"{self.items.name_some(code[[row]])} {fault}")

    def comparisons(self) -> Comparisons:
        """Build the comparisons."""
        rows = self.rows
        counts = _wins_and_ties(rows) if rows.has("wins_a") else None
        results = {} if counts is not None else self._results()
        columns, tables = self.settled(results | {"weight": weight_of(rows)})
        if counts is not None:
            weight = np.concatenate([rows.kept(count) * columns.get("weight", 1.0) for count in counts])
            outcome = np.repeat([1.0, 0.0, 0.5], len(columns["a"]))
            columns = {role: np.tile(column, 3) for role, column in columns.items()}
            columns |= {"weight": weight, "outcome": outcome}
        if "weight" in columns and not columns["weight"].any():
            raise PrefrankError(f"No comparisons in {rows.name}: every count or weight is 0.")
        if "time" not in columns:
            # Only a method that follows time uses the scores, and they would keep identical games apart.
            columns = {role: column for role, column in columns.items() if not role.startswith("score_")}
        effects = {name: columns.pop(f"covariate {name}") for name in self._covariates}
        return Comparisons.from_codes(sided=self.sided, covariates=effects, **tables, **columns)

    def fixtures(self) -> tuple[Comparisons, pl.DataFrame]:
        """Return the games as ties, unsorted, beside the table's own columns."""
        own = self.rows.own_columns()
        columns, tables = self.settled({})
        count = len(columns["a"])
        effects = np.array([columns.pop(f"covariate {name}") for name in self._covariates]).reshape(-1, count)
        games = Comparisons(
            outcome=np.full(count, 0.5),
            weight=np.ones(count),
            covariates=np.ascontiguousarray(effects.T),
            covariate_names=tuple(self._covariates),
            sided=self.sided,
            **tables,
            **columns,
        )
        return games, own[self.rows.kept(np.arange(len(own)))]

    def settled(self, more: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Settle the rows, and return their columns, with ``more``, and the tables of their ids."""
        rows = self.rows
        columns = more | {"neutral": _neutral(rows)}
        for nth, name in enumerate(self._covariates):
            columns[f"covariate {name}"] = rows.numbers(
                rows.cells("covariate", nth), f"covariate {quoted(name)}"
            )
        described = describing_ids(rows)
        columns["time"] = rows.time()
        rows.settle()

        columns = {role: rows.kept(column) for role, column in columns.items() if column is not None}
        tables = self._sides(columns)
        tables |= as_fields(rows, described) | {"at_home": self.sided and rows.roles.says_home()}
        columns |= {role: tables.pop(role) for role in described}
        return columns, tables

    def pending(self) -> pl.DataFrame:
        """Set aside the rows that have no result yet, and return their ``a, b, judge`` as text."""
        rows = self.rows
        results = [role for role in rows.roles.form.needed if role in ("outcome", "score_a", "score_b")]
        waiting = rows.standing() & (bool(results) or rows.roles.form.needed == ("a", "b"))
        for role in results:
            waiting &= rows.blanks(role) if role == "outcome" else np.isnan(rows.cells(role).parsed()[0])
        rows.leave_out(waiting, "no result yet")
        sides = {"a": self.items.text.gather(self.a[waiting]), "b": self.items.text.gather(self.b[waiting])}
        judges = rows.labels("user") if rows.has("user") else None
        judge = pl.lit(None) if judges is None else judges.values.gather(judges.code[waiting])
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
        if "score_a" in needed:
            first, second = (rows.numbers(rows.cells(role), role, blanks=True) for role in needed[2:])
            rows.leave_out(np.isnan(first) & np.isnan(second), "no scores")
            rows.flag(np.isnan(first) | np.isnan(second), "one of the scores is missing")
            share = np.where(first > second, 1.0, np.where(first < second, 0.0, 0.5))
            return {"outcome": share, "score_a": first, "score_b": second}
        scores = {}
        if rows.has("score_a") and rows.has("score_b"):
            read = {role: rows.cells(role).parsed()[0] for role in ("score_a", "score_b")}
            scores = {role: np.where(np.isfinite(values), values, np.nan) for role, values in read.items()}
        if self.sided:
            return self._outcomes(scores) | scores
        tied = _tied(rows)
        if scores and (level := (scores["score_a"] == scores["score_b"]) & ~tied).any():
            if "tie" in rows.roles.name("winner").lower():
                tied |= level
            else:
                note(
                    f"In {counted(int(level.sum()), 'row')} the scores are level, and the named winner still "
                    f"wins."
                )
        return {"outcome": 1 - tied / 2} | scores

    def _outcomes(self, scores: dict[str, Floats]) -> dict[str, Floats]:
        rows = self.rows
        labels = rows.labels("outcome")
        a, b, own = (rows.roles.layout.names[rows.roles.columns[role][0]] for role in ("a", "b", "outcome"))
        found = outcomes_of(labels, self.items, self.a, self.b, (a, b, own))
        if found.unplayed is not None:
            rows.leave_out(found.unplayed, "no result yet")
        if scores:
            rows.leave_out(
                rows.blanks("outcome") & np.isnan(scores["score_a"]) & np.isnan(scores["score_b"]),
                "no scores",
            )

        def fault(row: int) -> str:
            text = labels.text(row)
            return f"outcome {quoted(text)} is neither side nor a tie" if text else "the outcome is empty"

        unread = np.isnan(found.share) & rows.standing()
        if rows.flag(unread, fault) and (unread & ~rows.blanks("outcome")).sum() > max(
            _FEW_TYPOS, len(unread) / 10
        ):
            rows.advise(
                "Leaving out every row of one result would bias the scores. An outcome is a, b, tie, the "
                "winner's name, a score such as 2-1, or side a's share from 0 to 1.",
                may_skip=False,
            )
        if found.undecided is not None:
            rows.flag(
                found.undecided,
                lambda row: (
                    f"outcome {quoted(labels.text(row))} is one side's name, and a word for the other side "
                    "(write left or right)"
                ),
            )
        in_cell = {} if found.scores is None else dict(zip(("score_a", "score_b"), found.scores, strict=True))
        return {"outcome": found.share} | in_cell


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


def _wins_and_ties(rows: Rows) -> list[Floats]:
    wins = [counts_in(rows, role) for role in ("wins_a", "wins_b")]
    ties = [counts_in(rows, "ties", nth) for nth in range(rows.width("ties"))]
    return [*wins, sum(ties, np.zeros(len(wins[0])))]


def _neutral(rows: Rows) -> Flags | None:
    if not rows.has("neutral"):
        return None
    labels = rows.labels("neutral")
    truth = _truths(labels.values)[labels.code]
    unread = np.isnan(truth) & rows.standing()
    if "neutral" in rows.roles.guessed and unread.any():
        row = int(unread.argmax())
        rows.give_up("neutral", row, f"flag {quoted(labels.text(row))} is neither true nor false")
        return None
    rows.flag(unread, lambda row: f"neutral {quoted(labels.text(row))} is neither true nor false")
    neutral: Flags = truth == 1
    return neutral


def _truths(cells: pl.Series) -> Floats:
    words = cells.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
    return words.replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64).cast(pl.Float64).to_numpy()
