"""A ranking in each row: a column for each choice, the whole order in one cell, or players and scores."""

import re

import numpy as np
import polars as pl

from prefrank.reading.formats.table import as_text
from prefrank.reading.schema.forms import Claims, Roles
from prefrank.reading.schema.results import ORDINALS, place_of
from prefrank.reading.schema.sample import MISSING_WORDS, Column, Sample
from prefrank.reading.schema.unfolding import (
    Entries,
    column_of_entries,
    count_column,
    filled_rows,
    stacked,
    unfolded,
)
from prefrank.reading.schema.vocabulary import SCORE_STEMS, SIDE_STEMS, bare, columns_for, families

_NO_CHOICE = [*MISSING_WORDS, "skipped", "undervote", "overvote", "blank"]
_CHOICE_WORDS = r"(?:choice|preference|pref|pick|place|rank|favou?rite|vote)"
_ORDINAL = rf"(\d{{1,3}}(?:st|nd|rd|th)|{'|'.join(ORDINALS)})"
_CHOICE = re.compile(rf"\b{_ORDINAL}(?: ?{_CHOICE_WORDS}|\W*$)|\b{_CHOICE_WORDS} ?#?(\d{{1,3}})\W*$")


def ballot_roles(sample: Sample, fixed: Claims) -> Roles | None:
    """Read ballots, if the user says that the rows are ballots or the table shows it."""
    choices = fixed.get("item", [] if "ranking" in fixed else _choice_columns(sample))
    orders = fixed.get("ranking") or [at for at in sample.others() if not choices and _is_ranking(sample[at])]
    if len(choices) < 2 and len(orders) != 1:
        return None
    carried = {role: found for role, found in fixed.items() if role not in ("item", "ranking")}
    voters = [at for at in columns_for("user", sample.names) if at not in choices and sample.is_key(at)]
    voter = carried.pop("user", voters[:1])
    is_key = bool(voter) and sample.distinct(*voter) == sample.length
    carried |= {"list" if is_key else "user": voter, "weight": count_column(sample, fixed)}
    sources, separator = orders or choices, separator_of(sample[orders[0]]) if orders else ""
    unfold = (lambda cells: _split(cells[0], separator or ";")) if orders else _by_column
    description = f"ballots, best first: {', '.join(map(sample.table.shown, sources))}"
    return unfolded(sample.table, sources, unfold, carried, "" if is_key else "list", "ballots", description)


def seat_roles(sample: Sample, fixed: Claims) -> Roles | None:
    """Read games of several players, with a column for each and one for each of their scores or places."""
    found = fixed if len(fixed.get("item", ())) > 1 else _numbered_seats(sample) | fixed
    players, role = found.get("item", []), "place" if "place" in found else "rating"
    if len(players) < 2 or len(found.get(role, ())) != len(players):
        return None

    def unfold(cells: list[pl.Series]) -> Entries:
        names, values = cells[: len(players)], cells[len(players) :]
        rows = [filled_rows(column, _NO_CHOICE) for column in names]
        return np.concatenate(rows), {"item": stacked(names, rows), role: stacked(values, rows)}

    carried = {name: own for name, own in fixed.items() if name not in ("item", role)}
    carried.setdefault("time", [at for at in sample.others() if sample[at].holds_dates][:1])
    said = ", ".join(f"{name}={sample.table.shown(at)}" for name in ("item", role) for at in found[name])
    return unfolded(
        sample.table, players + found[role], unfold, carried, "list", "seats", f"a game in each row, {said}"
    )


def _numbered_seats(sample: Sample) -> Claims:
    every = {stem: own for stem, own in families(sample.names).items() if {"1", "2", "3"} <= own.keys()}
    for players in (own for stem, own in every.items() if bare(stem) in SIDE_STEMS | {"name"}):
        for stem in (stem for stem, own in every.items() if own.keys() == players.keys()):
            word = stem.removeprefix("player")
            if word in SCORE_STEMS or columns_for("place", [word]):
                values = [every[stem][seat] for seat in players]
                return {"item": list(players.values()), "rating" if word in SCORE_STEMS else "place": values}
    return {}


def separator_of(column: Column) -> str:
    """Return the mark between the names, if most cells list several names that come again in other rows."""
    for mark in ">;|,":
        lists = [_names(cell, mark) for cell in column.filled if len(cell) < 2000]
        names = [name for each in lists for name in each]
        are_lists = 2 * sum(len(each) > 1 for each in lists) > len(column.filled)
        if are_lists and 2 * len(set(names)) <= len(names):
            return "" if column.numbers or column.holds_dates else mark
    return ""


def _names(cell: str, mark: str) -> list[str]:
    names = (part.strip(" []\"'") for part in re.split("[>=]" if mark == ">" else re.escape(mark), cell))
    return list(filter(None, names))


def _is_ranking(column: Column) -> bool:
    """Ticked boxes come in one order, and differ in which names they hold. Rankings do the opposite."""
    if not (mark := separator_of(column)):
        return False
    sets = {frozenset(_names(cell, mark)) for cell in column.values}
    return mark == ">" or len(sets) == 1 < len(column.values) or column.suggests("place")


def _choice_columns(sample: Sample) -> list[int]:
    """Return the columns of a first, second and third choice, in that order, if they hold names."""
    matches = {
        at: _CHOICE.search(re.sub(r"[_\s]+", " ", name.lower())) for at, name in enumerate(sample.names)
    }
    places = {at: place_of(found[1] or found[2]) or 0 for at, found in matches.items() if found}
    # Beside each name there may be its share of the votes.
    worded = [at for at in places if not sample[at].numbers]
    columns = sorted(worded if any(sample[at].values for at in worded) else places, key=places.__getitem__)
    says_choice = all(re.search(_CHOICE_WORDS, sample.names[at].lower()) for at in columns)
    if [places[at] for at in columns] != list(range(1, len(columns) + 1)) or len(columns) < 3 - says_choice:
        return []
    # Two options beside a verdict are a game, and counts of first and second places repeat within a row.
    is_game = len(columns) == 2 and columns_for("outcome", sample.names)
    repeats = any(len(set(row) - {""}) < sum(map(bool, row)) for row in sample.rows(*columns))
    is_tally = all(sample[at].numbers for at in columns) and (repeats or columns_for("item", sample.names))
    has_more = any(
        sample.are_rivals(columns[0], at) for at in sample.others(*columns) if not sample[at].numbers
    )
    return [] if is_game or is_tally or has_more else columns


def _by_column(cells: list[pl.Series]) -> Entries:
    rows = [filled_rows(column, _NO_CHOICE) for column in cells]
    entries = {"row": np.concatenate(rows), "item": stacked(cells, rows)}
    return _each_once(pl.DataFrame(entries).with_columns(place=column_of_entries(rows) + 1.0))


def _split(cells: pl.Series, mark: str) -> Entries:
    tiers = pl.DataFrame({"item": as_text(cells).str.split(mark)}).with_row_index("row").explode("item")
    tiers = tiers.with_columns(place=pl.int_range(pl.len()).over("row") + 1.0)
    if mark == ">":
        tiers = tiers.with_columns(pl.col("item").str.split("=")).explode("item")
    return _each_once(
        tiers.with_columns(pl.col("item").str.strip_chars(" []\"'")).filter(pl.col("item") != "")
    )


def _each_once(entries: pl.DataFrame) -> Entries:
    """A name that a voter ranks twice counts at its higher place."""
    entries = entries.filter(
        pl.struct("row", pl.col("item").cast(pl.String).str.strip_chars()).is_first_distinct()
    )
    return entries["row"].to_numpy().astype(np.int64), {"item": entries["item"], "place": entries["place"]}
