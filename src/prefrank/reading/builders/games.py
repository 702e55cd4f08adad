"""Comparisons, in each of the forms in which they are written down."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, quoted, warn
from prefrank.evidence import Comparisons, Ids
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.outcomes import shares
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.vocabulary import squashed

MOST_WEIGHT = 1e15

_FEW_TYPOS = 3
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "x", "1", "1.0", "neutral"), 1.0)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "", "0", "0.0"), 0.0)


def comparisons_from(rows: Rows, covariates: Mapping[str, int]) -> Comparisons:
    """Build comparisons, with the covariates in these columns."""
    sided = rows.has("a")
    items, (a, b) = rows.ids(*(("a", "b") if sided else ("winner", "loser")))
    rows.flag(a == b, lambda row: f"{items.name_some(a[[row]])} plays itself")
    counts = _wins_and_ties(rows) if rows.has("wins_a") else None
    columns: dict[str, Any] = {"a": a, "b": b}
    if counts is None:
        columns["outcome"] = _outcome(rows, items, a, b)
    columns |= {"weight": _weight(rows), "neutral": _neutral(rows)}
    effects = {name: rows.numbers(at, f"covariate {quoted(name)}") for name, at in covariates.items()}
    named = {role: rows.optional_ids(role) for role in ("user", "cluster")}
    columns["time"] = rows.time()
    rows.settle()

    columns = {role: rows.kept(column) for role, column in columns.items() if column is not None}
    effects = {name: rows.kept(column) for name, column in effects.items()}
    items, (columns["a"], columns["b"]) = only_used(items, columns["a"], columns["b"])
    tables = {}
    for role, found in named.items():
        if found is not None:
            tables[role], (columns[role],) = only_used(found[0], rows.kept(found[1]))
    if counts is not None:
        weight = np.concatenate([rows.kept(count) * columns.get("weight", 1.0) for count in counts])
        outcome = np.repeat([1.0, 0.0, 0.5], len(columns["a"]))
        columns = {role: np.tile(column, 3) for role, column in columns.items()}
        columns |= {"weight": weight, "outcome": outcome}
        effects = {name: np.tile(column, 3) for name, column in effects.items()}
    if "weight" in columns and not columns["weight"].any():
        raise PrefrankError(f"No comparisons in {rows.name}: every count or weight is 0.")
    return Comparisons.from_codes(items, sided=sided, users=tables.get("user"), covariates=effects, **columns)


def _outcome(rows: Rows, items: Ids, a: Codes, b: Codes) -> Floats:
    if rows.has("score_a"):
        first, second = (
            rows.numbers(rows.roles.columns[r][0], r, blanks=True) for r in ("score_a", "score_b")
        )
        rows.leave_out(np.isnan(first) & np.isnan(second), "no scores")
        rows.flag(np.isnan(first) | np.isnan(second), "one of the scores is missing")
        return np.where(first > second, 1.0, np.where(first < second, 0.0, 0.5))
    if not rows.has("outcome"):
        return 1 - _tied(rows) / 2
    labels = rows.labels("outcome")
    sides = (rows.roles.layout.names[rows.roles.columns[role][0]] for role in "ab")
    outcome, undecided = shares(labels, items, a, b, *sides)

    def fault(row: int) -> str:
        text = labels.text(row)
        return f"outcome {quoted(text)} is neither side nor a tie" if text else "the outcome is empty"

    if rows.flag(np.isnan(outcome), fault) and np.isnan(outcome).sum() > max(_FEW_TYPOS, len(a) / 10):
        rows.advise(
            "Skipping every row of one result would bias the scores. An outcome is a, b, tie, the winner's "
            "name or side a's share from 0 to 1. Give a score such as 2-1 as the columns score_a and score_b."
        )
    if undecided is not None:
        rows.flag(
            undecided,
            lambda row: (
                f"outcome {quoted(labels.text(row))} is one side's name, and a word for the other side "
                "(write left or right)"
            ),
        )
    return outcome


def _tied(rows: Rows) -> Flags:
    """Beside a winner and a loser, a column of ties says in which rows neither won."""
    tied = np.zeros(len(rows.standing()), dtype=np.bool_)
    for at in rows.roles.columns.get("ties", ()):
        cells = rows.cells(at)
        truth = np.nan_to_num(cells.plain)
        truth[cells.odd_rows] = _truths(cells.odd_text)
        if rows.flag(~np.isin(truth, (0, 1)), "the tie is neither true nor false"):
            rows.offer_to_switch_off("ties")
        tied |= truth == 1
    return tied


def _wins_and_ties(rows: Rows) -> list[Floats]:
    found = rows.roles.columns
    wins = [_counts(rows, found[role][0], role) for role in ("wins_a", "wins_b")]
    ties = [_counts(rows, at, "ties") for at in found.get("ties", ())]
    return [*wins, sum(ties, np.zeros(len(wins[0])))]


def _counts(rows: Rows, position: int, role: str) -> Floats:
    values = rows.numbers(position, role, blanks=role == "ties")
    rows.flag(
        (values < 0) | (values > MOST_WEIGHT),
        lambda row: f"{role} {values[row]:g} is not between 0 and {MOST_WEIGHT:g}",
    )
    return np.nan_to_num(values, posinf=0, neginf=0)


def _weight(rows: Rows) -> Floats | None:
    if not rows.has("weight"):
        return None
    at, name = rows.roles.columns["weight"][0], rows.roles.name("weight")
    if "weight" in rows.roles.guessed:
        if np.isnan(rows.cells(at).parsed()[0]).all() and not rows.cells(at).parsed()[2].any():
            if len(rows.standing()):
                rows.give_up("weight", 0, "is not a number")
            return None
        if squashed(name) != "weight":
            warn(f"Each row counts as often as its {quoted(name)} says. If it should not, pass -c weight=.")
    before = rows.standing().sum()
    weight = _counts(rows, at, "weight")
    if rows.standing().sum() < before:
        rows.offer_to_switch_off("weight")
    return weight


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
