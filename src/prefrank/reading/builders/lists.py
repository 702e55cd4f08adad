"""Rankings: a place for each item of a list."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, counted, note, quoted, warn
from prefrank.core.spelling import columns, option
from prefrank.evidence import Rankings, Ratings
from prefrank.evidence.roster import Roster
from prefrank.reading.builders.groups import (
    Coded,
    as_fields,
    combined,
    describing_ids,
    kept_ids,
    owners,
    shared,
    varies_within,
    weight_of,
)
from prefrank.reading.builders.marks import one_mark_each, put_order_in_words
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.results import DID_NOT_FINISH, DID_NOT_START, place_of
from prefrank.reading.schema.vocabulary import squashed

# Stand-ins that no file holds as a place.
_NOT_FINISHED, _NOT_STARTED = 1e200, 1e300
_RACE_WORDS = ("race", "heat", "game", "match", "round", "driver", "player", "team")


def rankings_from(rows: Rows) -> Rankings:
    """Build rankings. A blank place means "not ranked", and those who did not finish tie for last."""
    described = describing_ids(rows)
    lists = _lists(rows, described)
    entrants = owners(rows, "item")
    place, is_raced = _places(rows, lists[1])
    weight, teams, time = _weight(rows, lists[1]), rows.optional_ids("team"), rows.time()
    rows.settle()
    (list_ids, owner), (items, item) = kept_ids(rows, lists), kept_ids(rows, entrants)
    place, time = rows.kept(place), rows.kept(time)
    put_order_in_words(rows, list_ids, items, owner, item, place, "lower")
    fields = as_fields(rows, described, owner)
    if weight is not None:
        fields["counts"] = shared(rows, "weight", owner, rows.kept(weight), "list")
    if teams is not None and (entry := _entries(rows, owner, rows.kept(teams[1]), place)) is not None:
        one_mark_each(rows, list_ids, items, owner, item, place, None)
        fields["roster"], items, team = Roster.of_sides(items, *np.unique(np.stack((entry, item)), axis=1))
        first = np.unique(entry, return_index=True)[1]
        owner, item, place, time = owner[first], team, place[first], None if time is None else time[first]
    places = one_mark_each(rows, list_ids, items, owner, item, place, time)
    rankings = Rankings(replace(places, value=-places.value), **fields)
    if not (is_raced or rows.roles.says_places() or _are_ranks(places)):
        rankings = replace(rankings, better_marks="lower")
    return replace(rankings, unlisted=rows.request.unlisted or _unlisted(rows, rankings, is_raced))


def _lists(rows: Rows, described: dict[str, Coded]) -> Coded:
    """Return the list of each row. One list has one user and one prompt, so a shared id is split by them."""
    if not rows.has("list") and described.keys() == {"user"}:
        keys = [described.pop("user")]
    else:
        keys = [owners(rows, "list" if rows.has("list") else "user")]
    standing = rows.standing()
    for role in ("user", "prompt"):
        if role in described and varies_within(combined(keys)[1], described[role][1], standing).any():
            keys.append(described[role])
    lists = combined(keys)
    if len(keys) > 1 and len(np.unique(lists[1][standing])) == standing.sum():
        role = "user" if keys[1] is described.get("user") else "prompt"
        raise PrefrankError(
            f"{rows.name}: each row of a list has another {role} in {quoted(rows.roles.name(role))}, so "
            f"nobody put two items in order. If that column is no {role}, pass {columns(**{role: None})}."
        )
    return lists


def _places(rows: Rows, owner: Codes) -> tuple[Floats, bool]:
    """Also say whether anybody failed to start or finish, as happens only in a race."""
    _refuse_gaps_beside_times(rows)
    place = rows.total("place", _spelled_place)
    is_raced = bool((place >= _NOT_FINISHED).any())
    rows.leave_out(place >= _NOT_STARTED, "an entrant who did not start")
    if (place < 1).any() and rows.roles.says_places():
        warn(
            f"{rows.where(int((place < 1).argmax()))}: a place below 1 counts as better than first. If it "
            'means "did not finish", write DNF.'
        )
    if (unfinished := (place >= _NOT_FINISHED) & rows.standing()).any():
        last = np.zeros(owner.max() + 1)
        np.maximum.at(last, owner, np.where(place < _NOT_FINISHED, place, 0))
        place = np.where(unfinished, last[owner] + 1, place)
        note(
            f"Entrants who did not finish tie for last: {counted(int(unfinished.sum()), 'row')}, the first "
            f"at {rows.where(int(unfinished.argmax()))}."
        )
    return place, is_raced


def _refuse_gaps_beside_times(rows: Rows) -> None:
    """Results of races often give the winner's time and the others' gaps, which would put the winner last."""
    column = rows.cells("place")
    gaps = column.odd_rows[column.odd_text.str.contains(r"^\s*\+[\d:.,]+$").to_numpy()]
    if len(gaps) and column.odd_text.str.contains(r"^\s*\d+:").any():
        raise PrefrankError(
            f"{rows.where(int(gaps[0]))}: {quoted(column.text(gaps[0]))} is a gap, and other rows have whole "
            "times. Give every row its time, or its place."
        )


def _spelled_place(text: str) -> float | None:
    word = squashed(text)
    if word in DID_NOT_FINISH and text.strip() != "\\N":
        return _NOT_FINISHED
    return _NOT_STARTED if word in DID_NOT_START else place_of(text)


def _are_ranks(places: Ratings) -> bool:
    """Whether most values count the items ahead in their list, as places do and marks do not."""
    table, place = pl.DataFrame({"list": places.user, "place": places.value}), pl.col("place")
    agrees = (place == place.rank("min").over("list")) | (place == place.rank("average").over("list"))
    return bool(table.select(agrees.mean()).item() > 0.5)


def _unlisted(rows: Rows, lists: Rankings, is_raced: bool) -> Literal["absent", "last", "unsure"]:
    """Tell ballots, whose voters saw every name, from races and from subsets that were dealt out."""
    orders, lengths = lists.orders, np.diff(lists.orders.starts)
    is_ballot = rows.roles.shape == "ballots" or rows.roles.mention(("ballot", "vote", "candidate", "choice"))
    is_raced |= rows.roles.shape == "seats" or rows.roles.mention(_RACE_WORDS)
    if (lengths == len(lists.items)).all() or lists.better_marks or lists.roster or lists.prompt is not None:
        return "absent"
    if not is_ballot and (is_raced or (orders.time is not None and not lists.users)):
        return "absent"
    counts = np.ones(len(lengths)) if lists.counts is None else lists.counts
    shown = np.bincount(orders.item, counts[orders.user], len(lists.items))
    # Subsets dealt at random would give this variance. A few ballots are too few to show that they differ.
    by_chance = shown.mean() * (1 - lengths[0] / len(lists.items))
    if np.ptp(lengths) == 0 and shown.var() <= 2 * by_chance and (not is_ballot or shown.mean() >= 30):
        return "absent"
    # Nobody ranks one item alone, unless they mean that it beats all the rest.
    if is_ballot or counts[lengths == 1].sum() >= 0.05 * counts.sum():
        note(f"Names left off a ballot tie for last. {option('unlisted', 'absent')} leaves them out of it.")
        return "last"
    return "unsure"


def _weight(rows: Rows, owner: Codes) -> Floats | None:
    """A guessed column that changes within a list describes the entrants, as a horse's weight does."""
    if "weight" in rows.roles.guessed:
        differs = varies_within(owner, rows.cells("weight").parsed()[0], rows.standing())
        if differs.any():
            rows.give_up("weight", int(differs.argmax()), "is not one number for its whole list")
            return None
    weight = weight_of(rows)
    if weight is None or (weight == 1).all():
        return None
    rows.leave_out(weight == 0, "a count of 0")
    return weight


def _entries(rows: Rows, owner: Codes, team: Codes, place: Floats) -> Offsets | None:
    """Number each team in each list. A column that was only guessed may just say who employs a driver."""
    keys = owner.astype(np.int64) * (team.max() + 1) + team
    _, first, entry = np.unique(keys, return_index=True, return_inverse=True)
    if "team" in rows.roles.guessed and (len(first) == len(entry) or (place[first][entry] != place).any()):
        note("The members of a team do not share a place, so each is ranked alone.")
        return None
    shared(rows, "place", entry, place, "team")
    return entry
