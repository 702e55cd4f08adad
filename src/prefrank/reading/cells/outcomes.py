"""What an outcome says: a side, the winner's own name, a tie, or side a's share of the win."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import quoted, warn
from prefrank.core.spelling import columns
from prefrank.evidence import Ids
from prefrank.evidence.factorising import looked_up
from prefrank.reading.cells.labels import Labels
from prefrank.reading.schema.results import meanings

_MAX_WORDS = 1_000


class Outcomes(NamedTuple):
    """For each row, side a's share or NaN. ``undecided`` flags where a name and a word disagree."""

    share: Floats
    undecided: Flags | None
    unplayed: Flags | None
    scores: Floats | None


def outcomes_of(
    outcomes: Labels, items: Ids, a: Codes, b: Codes, headers: Sequence[str], told: Mapping[str, str]
) -> Outcomes:
    """Read a column of outcomes. ``headers`` are those of side a, side b and the column itself."""
    values = outcomes.values
    labels, code, (name_a, name_b, _) = values.cast(pl.String).fill_null(""), outcomes.code, headers
    item = items.find(labels)
    # A column of very many winners' names is not searched for words.
    found = meanings(
        labels if len(labels) <= _MAX_WORDS else labels.set(pl.Series(item >= 0), "nan"), headers, told
    )
    scores = None if np.isnan(found.scores).all() else found.scores[:, code]
    unplayed = found.unplayed[code] if found.unplayed.any() else None
    if name_a.endswith("0") and name_b.endswith("1") and "1" in labels and not told:
        warn(
            f"The outcome 1 is read as a win for side a, {quoted(name_a)}. If it names the winner's column, "
            f"swap the sides with {columns(a='NAME', b='NAME')}."
        )
    by_word = looked_up(found.share, code)
    if (item < 0).all() or (told and not np.isnan(by_word).any()):
        return Outcomes(by_word, None, unplayed, scores)

    named = np.where(item < 0, -2, item)[code]
    by_name = np.where(named == a, 1.0, np.where(named == b, 0.0, np.nan))
    has_name, has_word = ~np.isnan(by_name), ~np.isnan(by_word)
    # An item called 1 or "a" is also a word. The reading that explains more rows is the one that was meant.
    is_word_too = ((item >= 0) & ~np.isnan(found.share))[code]
    only_names, only_words = (has_name & ~has_word).sum(), (is_word_too & ~has_name).sum()
    # Among three numbered items, shares would hardly name one of the two sides in every row.
    names_throughout = has_name.all() and len(items) > 2 and items.text.str.contains(r"^\d+$").all()
    if only_names > only_words or names_throughout:
        return Outcomes(np.where(has_name | is_word_too, by_name, by_word), None, unplayed, scores)
    undecided = has_name & has_word & (by_name != by_word) if only_names == only_words else None
    return Outcomes(np.where(has_word, by_word, by_name), undecided, unplayed, scores)
