"""A fitted model takes in new users, new rows and new items, without a refit."""

from dataclasses import replace
from typing import Any

import numpy as np

from prefrank.core.arrays import Codes, Flags
from prefrank.core.messages import PrefrankError, counted, note, warn
from prefrank.core.spelling import option
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Ids, Rankings, Ratings
from prefrank.evidence.features import Features
from prefrank.evidence.rows import run_starts
from prefrank.personal.choices import as_choices, coded_like
from prefrank.personal.event_types import in_types_of
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import (
    ByUser,
    Update,
    count_earlier,
    extended,
    merged,
    of_users,
    spliced,
    users_of,
)
from prefrank.personal.model import Model, PersonalModel, reader_like
from prefrank.personal.records import one_visitor, plain_rows
from prefrank.reading import Reader, as_evidence
from prefrank.reading.builders.features import as_features


def read_rows(model: PersonalModel, source: Any) -> Evidence:
    """Read the rows of some users, or of one person without a column of users."""
    plain = plain_rows(source, model.history.crowd)
    return _read(model, source, of_one_person=True) if plain is None else plain


def _read(model: PersonalModel, source: Any, of_one_person: bool = False) -> Evidence:
    if model.option_attributes and not isinstance(source, Evidence):
        return reader_like(model, Reader(family="personal")).evidence(source, of_one_person=of_one_person)
    return as_evidence(source, "personal", of_one_person=of_one_person)


def usable_rows(model: PersonalModel, evidence: Evidence) -> tuple[ByUser, list[str]]:
    """Return newer rows in the model's own codes, and the items whose rows are left out as unknown."""
    rows, items, fitted = model.method.by_new_user(evidence), model.history.items, model.history.evidence
    unknown = []
    if rows.items is not items and len(items):
        unknown = rows.items.text.filter(items.find(rows.items.values) < 0).to_list()
        if unknown:
            names = rows.items.name_some(rows.items.find(unknown))
            warn(
                f"The model does not know {counted(len(unknown), 'item')} in the new evidence, so those "
                f"rows are not used: {names}."
            )
        rows = rows if isinstance(rows, Choices) else rows.over_items(items)
    if isinstance(fitted, Choices) or isinstance(rows, Choices):
        assert not isinstance(rows, Events)
        rows = coded_like(as_choices(rows), items, model.option_attributes)
    if isinstance(rows, Events):
        rows = in_types_of(fitted if isinstance(fitted, Events) else None, rows)
    return rows, unknown


def for_new_users(model: Model, source: Any, user_features: Any) -> Model:
    """Return a model of the users of this evidence alone."""
    given = read_rows(model, source)
    if isinstance(given, Choices) and given.users is None:
        given = replace(given, users=one_visitor(), user=np.zeros(len(given), dtype=np.int32))
    history, rows = model.history, usable_rows(model, given)[0]
    users = users_of(rows)
    code = history.users.find(users.values)
    if (returning := np.flatnonzero((code >= 0) & history.has_rows[code])).size:
        warn(
            f"The model already knows {users.name_some(returning)}. As new users they are ranked from the "
            "new evidence alone. To use all of it, add it with `fit --new`, or in Python call updated."
        )
    features = None if model.user_features is None else model.user_features.take(code)
    if user_features is not None:
        features = _described_newcomers(_fitted_with(features, "user"), user_features, users)
    _remark_on_equal_ratings(model, rows)
    return _of_users(model, rows, features, _has_cart(rows))


def for_one_request(model: Model, user: int | None, rows: ByUser | None) -> Model:
    """Return a model of one person: a visitor with some usable rows, or a known user with newer ones."""
    code = np.array([-1 if user is None else user], dtype=np.int32)
    features = None if model.user_features is None else model.user_features.take(code)
    if user is None and rows is not None:
        return _of_users(model, rows, features, _has_cart(rows))
    own = of_users(model.history.evidence, code, one_visitor())
    if rows is None:
        return _of_users(model, own, features, np.zeros(1, dtype=np.bool_))
    return _of_users(model, _merged(model, own, rows), features, _has_cart(rows))


def updated(model: Model, source: Any) -> Model:
    """Return a model that also knows these rows."""
    given = _read(model, source)
    if isinstance(given, Rankings) and isinstance(model.history.evidence, Comparisons):
        given = given.as_comparisons()
    if model.method.admits_items:
        new = _new_ids(given.items, model.history.items)
        if len(new):
            note(f"The new evidence adds {counted(len(new), 'item')}: {new.name_some(np.arange(len(new)))}.")
            model = _with_items(model, new, None)
    rows = usable_rows(model, given)[0]
    users = users_of(rows)
    before = of_users(model.history.evidence, model.history.users.find(users.values), users)
    if isinstance(given, Rankings) and isinstance(before, Ratings) and len(before):
        raise PrefrankError(
            f"The model already has a list by {users.name_some(np.unique(np.asarray(before.user)))}, and the "
            "places of two lists do not compare. Fit it again on all the lists."
        )
    _remark_on_earlier_rows(before, rows)
    changed = _merged(model, before, rows)
    _remark_on_equal_ratings(model, changed)
    model = _with_users(model, before, changed, None)
    evidence = model.history.evidence
    return replace(model, history=History(evidence, model.history.crowd.moved_by(evidence)))


def with_features(model: Model, item_features: Any, user_features: Any) -> Model:
    """Add the items and the users of these tables that the model does not know, and keep the items' cells."""
    if item_features is not None:
        table = as_features(item_features, "item", model.history.items)
        model = _with_described_items(model, table)
        model = replace(model, attributes=model.attributes.overwritten_by(table, model.history.items))
    if user_features is not None:
        table = as_features(user_features, "user", model.history.users)
        _fitted_with(model.user_features, "user")
        new = _new_ids(table.ids, model.history.users)
        if known := len(table.ids) - len(new):
            note(f"Only a refit moves the {counted(known, 'user')} of {table.source} whom the model knows.")
        if len(new):
            _note_added(table, new, "user")
            no_rows = of_users(model.history.evidence, np.full(len(new), -1, np.int32), new)
            model = _with_users(model, no_rows, no_rows, table)
    return model


def updated_with_features(
    model: Model, source: Any, item_features: Features | None = None, user_features: Features | None = None
) -> Model:
    """Take in rows and features together.

    Features that place new items must come before those items' rows. Those that only serve the rules come
    after, when the rows have brought their items in.
    """
    if item_features is None or _can_place(model, item_features):
        return updated(with_features(model, item_features, user_features), source)
    return with_features(updated(with_features(model, None, user_features), source), item_features, None)


def _described_newcomers(features: Encoded, source: Any, users: Ids) -> Encoded:
    """What a table says of the new users replaces whatever the model had under their ids."""
    table = as_features(source, "user", users)
    is_described = table.ids.find(users.values) >= 0
    if not is_described.any():
        raise PrefrankError(
            f"{table.source} has no row for {users.name_some(np.arange(len(users)))}. Give it a column "
            '"user" with the ids of the new users.'
        )
    return features.take(np.where(is_described, -1, np.arange(len(users)))).filled_from(table, users)


def _of_users(model: Model, rows: ByUser, features: Encoded | None, has_cart: Flags) -> Model:
    scorer = model.scorer.for_users(rows, features).completing(has_cart)
    return replace(model, scorer=scorer, history=History(rows, model.history.crowd), user_features=features)


def _has_cart(rows: ByUser) -> Flags:
    """Flag the users whose rows are one basket or, without baskets, all happen at once."""
    count = len(users_of(rows))
    if not isinstance(rows, Events):
        return np.zeros(count, dtype=np.bool_)
    keys = [column for column in (rows.basket, rows.time) if column is not None][:1]
    return np.asarray(np.bincount(rows.user[run_starts([rows.user, *keys])], minlength=count) == 1)


def _merged(model: PersonalModel, earlier: ByUser, later: ByUser) -> ByUser:
    if earlier.kind != later.kind:
        remedy = 'Give each row a "rating"' if earlier.kind == "ratings" else f"Give it {earlier.kind}"
        raise PrefrankError(
            f"The model holds only its users' {earlier.kind}, and these are {later.kind}. "
            f"{remedy}, or fit it again."
        )
    for name in ("time", "basket"):
        if getattr(later, name, None) is not None and getattr(earlier, name) is None:
            note(f"The model was fitted without {name}s, so those of the new rows are not used.")
    return merged(earlier, later, 0 if earlier.time is None else model.history.next_time)


def _with_users(model: Model, before: ByUser, changed: ByUser, table: Features | None) -> Model:
    history, features, changed_features = model.history, model.user_features, None
    users, earlier_at, changed_at = extended(history.users, users_of(changed))
    source = np.empty(len(users), dtype=np.int64)
    source[earlier_at] = np.arange(len(earlier_at))
    source[changed_at] = len(earlier_at) + np.arange(len(changed_at))
    if features is not None:
        features = _extended_features(features, earlier_at, users, table)
        changed_features = features.take(changed_at)
    whole = spliced(history.evidence, changed, source, users)
    scorer = model.scorer.updated(Update(whole, changed, before, source, features, changed_features))
    return replace(model, scorer=scorer, history=History(whole, history.crowd), user_features=features)


def _with_described_items(model: Model, table: Features) -> Model:
    """A table that the model cannot place items by may still serve the rules, as one of stock does."""
    new, features = _new_ids(table.ids, model.history.items), model.item_features
    if len(new) < len(table.ids) and not _can_place(model, table):
        unplaced = (
            f" It has {counted(len(new), 'item')} that the model does not know, whose rows not even the "
            f"rules use: {new.name_some(np.arange(len(new)))}."
        ) * bool(len(new))
        note(
            f"The model was not fitted with the features in {table.source}, so only rules use them.{unplaced}"
        )
        return model
    _fitted_with(features, "item")
    if len(new):
        _note_added(table, new, "item")
    return _with_items(model, new, table)


def _can_place(model: PersonalModel, table: Features) -> bool:
    return model.item_features is not None and model.item_features.encoding.reads(table)


def _with_items(model: Model, new: Ids, table: Features | None) -> Model:
    history, features = model.history, model.item_features
    items, position, _ = extended(history.items, new)
    if features is not None:
        features = _extended_features(features, position, items, table)
    if not len(new) and features is model.item_features:
        return model
    assert not isinstance(history.evidence, Choices)
    evidence = history.evidence.over_items(items)
    return replace(
        model,
        scorer=model.scorer.with_items(evidence, position, features),
        history=History(evidence, history.crowd.with_items(items, position)),
        item_features=features,
        attributes=model.attributes.with_items(position, len(items)),
    )


def _extended_features(features: Encoded, position: Codes, ids: Ids, table: Features | None) -> Encoded:
    """Move the rows to their new positions, and fill the empty ones. What was placed keeps its features."""
    if len(ids) > len(position):
        rows = np.full(len(ids), -1, dtype=np.int64)
        rows[position] = np.arange(len(position))
        features = features.take(rows)
    if table is None:
        return features
    code = ids.find(table.ids.values)
    is_wanted = (code >= 0) & ~features.given[code]
    return features.filled_from(table.subset(is_wanted), ids) if is_wanted.any() else features


def _new_ids(given: Ids, known: Ids) -> Ids:
    return Ids(given.values.filter(known.find(given.values) < 0))


def _note_added(table: Features, new: Ids, noun: str) -> None:
    names = new.name_some(np.arange(len(new)))
    note(
        f"{table.source} adds {counted(len(new), noun)} with no evidence, placed by features alone: {names}."
    )


def _fitted_with(features: Encoded | None, noun: str) -> Encoded:
    if features is None:
        raise PrefrankError(
            f"The model was fitted without features of its {noun}s, so it has not learnt what they mean. "
            f"Fit it again with {option(f'{noun}_features')}."
        )
    return features


def _remark_on_earlier_rows(before: ByUser, rows: ByUser) -> None:
    """Such rows come from an export that overlaps the last one, or from times on another scale."""
    if not isinstance(before, Ratings | Events) or not isinstance(rows, Ratings | Events):
        return
    if before.time is None or rows.time is None:
        return
    if early := count_earlier(rows, before):
        effect = "replace no later rating" if isinstance(rows, Ratings) else "count again if they were fitted"
        warn(
            f"The model has later rows of the same user than {counted(early, 'new row')}. Such rows go into "
            f"the past of the history, and {effect}."
        )


def _remark_on_equal_ratings(model: PersonalModel, evidence: ByUser) -> None:
    if not isinstance(evidence, Ratings) or not model.scorer.reads_equal_ratings:
        return
    if (flat := np.flatnonzero(evidence.level_counts == 1)).size:
        note(
            f"All the ratings of {evidence.users.name_some(flat)} are equal, so their order says nothing. "
            "They count by where they lie among everybody's ratings, and so must be on the same scale."
        )
