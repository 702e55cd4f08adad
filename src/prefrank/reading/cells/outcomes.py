"""What an outcome says: a side, the winner's own name, a tie, or side a's share of the win."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import quoted, warn
from prefrank.evidence import Ids
from prefrank.reading.cells.labels import Labels, as_whole_numbers
from prefrank.reading.schema.vocabulary import pairs, squashed

_TIES = ("tie", "tied", "draw", "drawn", "tiebothbad", "bothbad")
_ANY_SIDES = {"a": 1.0, "modela": 1.0, "left": 1.0, "b": 0.0, "modelb": 0.0, "right": 0.0}
_CHESS = {"1-0": 1.0, "0-1": 0.0, "1/2-1/2": 0.5, "½-½": 0.5}


def shares(
    outcomes: Labels, items: Ids, a: Codes, b: Codes, name_a: str, name_b: str
) -> tuple[Floats, Flags | None]:
    """Return side a's share in each row, or NaN, and the rows in which a name and a word disagree."""
    values = outcomes.values.cast(pl.Int8) if outcomes.values.dtype == pl.Boolean else outcomes.values
    labels = values.cast(pl.String).fill_null("")
    item = items.find(labels)
    if values.dtype.is_float():
        item = np.maximum(item, items.find(as_whole_numbers(values).cast(pl.String).fill_null("")))
    meaning = _meanings(labels, name_a, name_b)
    if name_a.endswith("0") and name_b.endswith("1") and "1" in labels:
        warn(
            f"The outcome 1 is read as a win for side a, {quoted(name_a)}. If it names the winner's column, "
            "swap the sides with -c a=NAME -c b=NAME."
        )
    by_word = meaning[outcomes.code]
    if (item < 0).all():
        return by_word, None

    named = np.where(item < 0, -2, item)[outcomes.code]
    by_name = np.where(named == a, 1.0, np.where(named == b, 0.0, np.nan))
    has_name, has_word = ~np.isnan(by_name), ~np.isnan(by_word)
    # An item called 1 or "a" is also a word. The reading that explains more rows is the one that was meant.
    is_word_too = ((item >= 0) & ~np.isnan(meaning))[outcomes.code]
    only_names, only_words = (has_name & ~has_word).sum(), (is_word_too & ~has_name).sum()
    if only_names > only_words:
        return np.where(has_name | is_word_too, by_name, by_word), None
    undecided = has_name & has_word & (by_name != by_word) if only_names == only_words else None
    return np.where(has_word, by_word, by_name), undecided


def rows_explained(rows: Sequence[tuple[str, str, str]], name_a: str, name_b: str) -> int:
    """Count the rows of side a, side b and outcome in which the outcome means something."""
    meaning = _meanings(pl.Series([row[2] for row in rows], dtype=pl.String), name_a, name_b)
    return sum(row[2] in row[:2] or not math.isnan(share) for row, share in zip(rows, meaning, strict=True))


def _meanings(labels: pl.Series, name_a: str, name_b: str) -> Floats:
    number = labels.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    meaning = np.where((number >= 0) & (number <= 1), number, np.nan)
    is_text = np.isnan(number)
    key = labels.str.to_lowercase().str.replace_all(r"[\W_]+", "")
    marks = _marks(name_a, name_b)
    words = _words(name_a, name_b, marks, key.filter(key.str.len_chars() == 1).to_list())
    for spelling, known in ((key, words), (labels.str.replace("–", "-"), _CHESS)):
        share = spelling.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()
        meaning = np.where(is_text & ~np.isnan(share), share, meaning)
    if set(marks) == {"1", "2"} and (number == 2).any() and not ((number > 2) | (number % 1 > 0)).any():
        # Beside item1 and item2, the outcomes 1 and 2 are the sides, and 0 is no longer a win for b.
        sides = np.where(number == int(marks[0]), 1.0, np.where(number == int(marks[1]), 0.0, np.nan))
        return np.where(is_text, meaning, sides)
    return meaning


def _marks(name_a: str, name_b: str) -> tuple[str, ...]:
    """Return the words that tell the two columns apart, side a's first."""
    pair = next(pairs([name_a, name_b]), None)
    return () if pair is None else pair.marks if pair.first == 0 else pair.marks[::-1]


def _words(name_a: str, name_b: str, marks: tuple[str, ...], letters: Collection[str]) -> dict[str, float]:
    words = _ANY_SIDES | dict.fromkeys(_TIES, 0.5) | dict(zip(marks, (1.0, 0.0), strict=False))
    if "home" in marks and "b" not in letters:
        # In a league's H, D and A, the A is the away side and not side a.
        words |= {"h": words["home"], "d": 0.5, "a": 1 - words["home"]}
    return words | {key: share for name, share in ((name_a, 1.0), (name_b, 0.0)) if (key := squashed(name))}
