"""A fitted ranker takes in new users, new rows and new items, without a refit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, note, warn
from prefrank.core.methods import check_evidence
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Events, Evidence, Ids, Rankings, Ratings
from prefrank.evidence.features import Features
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.ranking.merging import ByUser, Update, extended, merged, of_users, spliced, users_of
from prefrank.reading import as_evidence
from prefrank.reading.builders.features import as_features

if TYPE_CHECKING:
    from prefrank.personal.ranking.ranker import Ranker

ADD_RATINGS = 'Give each row a "rating".'


def for_new_users(ranker: "Ranker", source: Any, user_features: Any) -> "Ranker":
    """Return a ranker of the users of this evidence alone."""
    history, evidence = ranker._history, _usable(ranker, source)
    users = users_of(evidence)
    code = history.users.find(users.values)
    if (returning := np.flatnonzero((code >= 0) & (np.diff(history.starts)[code] > 0))).size:
        warn(
            f"The model already knows {users.name_some(returning)}. As new users they are ranked from the "
            "new evidence alone. To use all of it, refit, or in Python call updated."
        )
    features = None if ranker._user_features is None else ranker._user_features.take(code)
    if user_features is not None:
        table = as_features(user_features, "user", users)
        features = _fitted_with(features, "user").filled_from(table, users)
    _remark_on_equal_ratings(ranker, evidence)
    return of_evidence(ranker, evidence, features)


def of_evidence(ranker: "Ranker", evidence: ByUser, features: Encoded | None) -> "Ranker":
    """Do the same for evidence that is coded by the ranker's items, without a word or a data frame."""
    return replace(
        ranker,
        _scorer=ranker._scorer.for_described_users(evidence, features),
        _history=ranker._history.of_users(evidence),
        _evidence=evidence,
        _user_features=features,
    )


def updated(ranker: "Ranker", source: Any) -> "Ranker":
    """Return a ranker that also knows these rows."""
    earlier, given = kept_evidence(ranker), as_evidence(source, "personal")
    if isinstance(given, Rankings) and isinstance(earlier, Comparisons):
        given = given.as_comparisons()
    more = _usable(ranker, given)
    if more.kind != earlier.kind:
        raise PrefrankError(
            f"The model was fitted on {earlier.kind}, and these are {more.kind}. Give it {earlier.kind}."
        )
    users = users_of(more)
    own = of_users(earlier, ranker._history.users.find(users.values), users)
    if isinstance(given, Rankings) and len(own):
        raise PrefrankError(
            f"The model already has a list by {users.name_some(np.unique(np.asarray(own.user)))}, and the "
            "places of two lists do not compare. Fit it again on all the lists."
        )
    changed = merged(own, more)
    _remark_on_equal_ratings(ranker, changed)
    return _with_users(ranker, changed, None)


def with_features(ranker: "Ranker", item_features: Any, user_features: Any) -> "Ranker":
    """Add the items and the users of these tables that the ranker does not know."""
    if item_features is not None:
        ranker = _with_items(ranker, as_features(item_features, "item", ranker._history.items))
    if user_features is not None:
        table, known = as_features(user_features, "user", ranker._history.users), ranker._history.users
        _fitted_with(ranker._user_features, "user")
        if len(new := _new_ids(table, known, "user")):
            ranker = _with_users(
                ranker, of_users(kept_evidence(ranker), np.full(len(new), -1, np.int32), new), table
            )
    return ranker


def kept_evidence(ranker: "Ranker") -> ByUser:
    """Return the users' own rows, which new ones are merged with."""
    if ranker._evidence is None:
        raise PrefrankError(
            "This model was saved by an earlier release, without the rows that new ones must be merged with. "
            "Fit it again, or rank from the new rows alone with recommend_new."
        )
    return ranker._evidence


def _with_users(ranker: "Ranker", changed: ByUser, table: Features | None) -> "Ranker":
    history, features, changed_features = ranker._history, ranker._user_features, None
    users, earlier_at, changed_at = extended(history.users, users_of(changed))
    source = np.empty(len(users), dtype=np.int64)
    source[earlier_at] = np.arange(len(earlier_at))
    source[changed_at] = len(earlier_at) + np.arange(len(changed_at))
    if features is not None:
        features = _moved(features, earlier_at, len(users))
        features = features if table is None else _filled(features, table, users, earlier_at)
        changed_features = features.take(changed_at)
    whole = spliced(kept_evidence(ranker), changed, source, users)
    scorer = ranker._scorer.updated(Update(whole, changed, source, features, changed_features))
    return replace(
        ranker, _scorer=scorer, _history=history.of_users(whole), _evidence=whole, _user_features=features
    )


def _with_items(ranker: "Ranker", table: Features) -> "Ranker":
    history, features = ranker._history, _fitted_with(ranker._item_features, "item")
    if not len(new := _new_ids(table, history.items, "item")):
        return ranker
    items, position, _ = extended(history.items, new)
    features = _filled(_moved(features, position, len(items)), table, items, position)
    evidence = kept_evidence(ranker).over_items(items)
    return replace(
        ranker,
        _scorer=ranker._scorer.with_items(evidence, position, features),
        _history=history.with_items(items, position),
        _evidence=evidence,
        _item_features=features,
    )


def _new_ids(table: Features, known: Ids, noun: str) -> Ids:
    new = Ids(table.ids.values.filter(known.find(table.ids.values) < 0))
    if len(new):
        names = new.name_some(np.arange(len(new)))
        note(
            f"{table.source} adds {counted(len(new), noun)} with no evidence, placed by features "
            f"alone: {names}."
        )
    return new


def _moved(features: Encoded, position: Codes, count: int) -> Encoded:
    rows = np.full(count, -1, dtype=np.int64)
    rows[position] = np.arange(len(position))
    return features.take(rows)


def _filled(features: Encoded, table: Features, ids: Ids, earlier: Codes) -> Encoded:
    """Give features to the new ids alone: the earlier ones were placed with those that they had."""
    return features.filled_from(table.subset(~np.isin(ids.find(table.ids.values), earlier)), ids)


def _fitted_with(features: Encoded | None, noun: str) -> Encoded:
    if features is None:
        raise PrefrankError(
            f"The model was fitted without features of its {noun}s, so it has not learnt what they mean. "
            f"Fit it again with {option(f'{noun}_features')}."
        )
    return features


def check_new_evidence(ranker: "Ranker", evidence: Evidence) -> None:
    """Refuse newer rows that the ranker's method cannot use, and say what events lack."""
    if isinstance(evidence, Events) and not isinstance(evidence, ranker.method.takes):
        raise PrefrankError(f"{ranker.method.name} cannot use events. {ADD_RATINGS}")
    check_evidence(ranker.method, evidence)


def _usable(ranker: "Ranker", source: Any) -> ByUser:
    source = as_evidence(source, "personal", of_one_person=True)
    check_new_evidence(ranker, source)
    given, items = ranker.method._by_user(source), ranker._history.items
    if (strange := np.flatnonzero(items.find(given.items.values) < 0)).size:
        warn(
            f"The model does not know {counted(len(strange), 'item')} in the new evidence, so those "
            f"rows are not used: {given.items.name_some(strange)}."
        )
    return ranker.method._as_kept(given.over_items(items))


def _remark_on_equal_ratings(ranker: "Ranker", evidence: ByUser) -> None:
    if not isinstance(evidence, Ratings) or not ranker._scorer.reads_equal_ratings:
        return
    if (flat := np.flatnonzero(evidence.level_counts == 1)).size:
        note(
            f"All the ratings of {evidence.users.name_some(flat)} are equal, so their order says nothing. "
            "They count by where they lie among everybody's ratings, and so must be on the same scale."
        )
