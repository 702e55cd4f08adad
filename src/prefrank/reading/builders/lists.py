"""Rankings: a place for each item of a list."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, counted, note, quoted, warn
from prefrank.core.spelling import columns
from prefrank.evidence import Ids, Rankings, Ratings
from prefrank.evidence.roster import Roster
from prefrank.reading.builders.counts import weight_of
from prefrank.reading.builders.marks import named_after_its_column, one_mark_each, owners
from prefrank.reading.cells.labels import only_used
from prefrank.reading.cells.rows import Rows
from prefrank.reading.schema.results import DID_NOT_FINISH, DID_NOT_START, place_of
from prefrank.reading.schema.vocabulary import squashed

# Stand-ins that no file holds as a place.
_NOT_FINISHED, _NOT_STARTED = 1e300, 2e300


def rankings_from(rows: Rows) -> Rankings:
    """Build rankings. A blank place means "not ranked", and those who did not finish tie for last."""
    lists, owner = owners(rows, "list" if rows.has("list") else "user")
    items, (item,) = rows.ids("item")
    place = _places(rows, owner)
    makers = rows.optional_ids("user") if rows.has("list") else None
    weight, teams, categories = _weight(rows, owner), rows.optional_ids("team"), rows.optional_ids("category")
    time = rows.time()
    rows.settle()
    lists, (owner,) = only_used(lists, rows.kept(owner))
    items, (item,) = only_used(items, rows.kept(item))
    place, time = rows.kept(place), None if time is None else rows.kept(time)
    users = user = roster = names = category = None
    if makers is not None:
        users, (maker,) = only_used(makers[0], rows.kept(makers[1]))
        lists, owner, user = _lists_of_one_user(rows, lists, owner, users, maker)
    if categories is not None:
        names, (code,) = only_used(categories[0], rows.kept(categories[1]))
        category = _of_each_list(rows, "category", owner, code).astype(np.int32)
    counts = None if weight is None else _of_each_list(rows, "weight", owner, rows.kept(weight))
    if teams is not None and (entry := _entries(rows, owner, rows.kept(teams[1]), place)) is not None:
        one_mark_each(rows, lists, items, owner, item, place, None)
        roster, items, team = Roster.of_sides(items, *np.unique(np.stack((entry, item)), axis=1))
        first = np.unique(entry, return_index=True)[1]
        owner, item, place, time = owner[first], team, place[first], None if time is None else time[first]
    places = one_mark_each(rows, lists, items, owner, item, place, time)
    orders = Ratings(lists, items, places.starts, places.item, -places.value, places.time)
    return Rankings(
        orders, users, user, counts, roster, names and named_after_its_column(names, rows), category
    )


def _places(rows: Rows, owner: Codes) -> Floats:
    place = rows.numbers(rows.cells("place").respelled(_spelled_place), "place", blanks=True)
    rows.leave_out(np.isnan(place), "no place")
    rows.leave_out(place == _NOT_STARTED, "an entrant who did not start")
    if (place < 1).any():
        warn(
            f"{rows.where(int((place < 1).argmax()))}: a place below 1 counts as better than first. If it "
            'means "did not finish", write DNF.'
        )
    if (unfinished := (place == _NOT_FINISHED) & rows.standing()).any():
        last = np.zeros(owner.max() + 1)
        np.maximum.at(last, owner, np.where(place < _NOT_FINISHED, place, 0))
        place = np.where(unfinished, last[owner] + 1, place)
        note(
            f"Entrants who did not finish tie for last: {counted(int(unfinished.sum()), 'row')}, the first "
            f"at {rows.where(int(unfinished.argmax()))}."
        )
    return place


def _spelled_place(text: str) -> float | None:
    word = squashed(text)
    return (
        _NOT_FINISHED
        if word in DID_NOT_FINISH and text.strip() != "\\N"
        else _NOT_STARTED
        if word in DID_NOT_START
        else place_of(text)
    )


def _weight(rows: Rows, owner: Codes) -> Floats | None:
    """A guessed column that changes within a list describes the entrants, as a horse's weight does."""
    if "weight" in rows.roles.guessed:
        values = rows.cells("weight").parsed()[0]
        first = np.zeros(owner.max(initial=0) + 1)
        first[owner] = values
        if (differs := (values != first[owner]) & rows.standing()).any():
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
    _of_each_list(rows, "place", entry, place, "team")
    return entry


def _of_each_list(
    rows: Rows, role: str, owner: Codes | Offsets, values: Codes | Floats, unit: str = "list"
) -> Floats:
    """Return the one value that the rows of each list, or team, must share."""
    shared = np.zeros(owner.max() + 1)
    shared[owner] = values
    if (differs := shared[owner] != values).any():
        raise PrefrankError(
            f"{rows.where(int(differs.argmax()))}: the {role} is not the same in every row of its {unit}. "
            f"Make it so."
        )
    return shared


def _lists_of_one_user(
    rows: Rows, lists: Ids, owner: Codes, users: Ids, maker: Codes
) -> tuple[Ids, Codes, Codes]:
    """Return the lists, each row's list and each list's user. A shared list id is split by user."""
    both, split = np.unique(owner.astype(np.int64) * len(users) + maker, return_inverse=True)
    list_code, user = np.divmod(both, len(users))
    if len(both) == len(lists):
        return lists, owner, user.astype(np.int32)
    if len(both) == len(owner):
        raise PrefrankError(
            f"{rows.name}: each row of a list has another user in {quoted(rows.roles.name('user'))}, so "
            f"nobody put two items in order. If that column is not who made the list, pass "
            f"{columns(user=None)}."
        )
    note("Several users share a list id, so each user's rows under it are a list of their own.")
    names = lists.text.gather(list_code) + " by " + users.text.gather(user)
    if names.n_unique() < len(names):
        names = names + " #" + pl.int_range(len(names), eager=True).cast(pl.String)
    lists, (code,) = Ids.encode(names)
    return lists, code[split], user[np.argsort(code)].astype(np.int32)
