"""Algorithms 1 to 3 of Katz-Samuels and Scott, and FAS-Pivot, written out slowly in exact arithmetic.

``ratings`` maps each user's id to a dictionary from item id to rating.
"""

from fractions import Fraction
from itertools import combinations


def agreement(mine, theirs, pairs):
    common = sorted(mine.keys() & theirs.keys())
    chosen = list(combinations(common, 2) if pairs == "all" else zip(common[::2], common[1::2], strict=False))
    agreeing = sum((mine[s] - mine[t]) * (theirs[s] - theirs[t]) >= 0 for s, t in chosen)
    return Fraction(agreeing, len(chosen)) if chosen else Fraction(0)


def neighbours(ratings, user, mine, method):
    """Return (id, agreement, overlap) for each neighbour, nearest first."""
    found = [
        (other, agreement(mine, theirs, method.agreement), len(mine.keys() & theirs.keys()))
        for other, theirs in ratings.items()
        if other != user and len(mine.keys() & theirs.keys()) >= method.min_overlap
    ]
    return sorted(found, key=lambda row: (-row[1], -row[2], row[0]))


def sign(number):
    return int(number > 0) - int(number < 0)


def preference(ratings, mine, nearest, i, j, method):
    """Return 1 if i is preferred, -1 if j is, and 0 if the pair is undecided."""
    if i in mine and j in mine and mine[i] != mine[j]:
        return sign(mine[i] - mine[j])
    voters = [(ratings[v], weight) for v, weight, _ in nearest if i in ratings[v] and j in ratings[v]]
    return sign(
        sum(
            (weight if method.weighted else 1) * sign(theirs[i] - theirs[j])
            for theirs, weight in voters[: method.neighbors]
        )
    )


def copeland(items, beats):
    wins = dict.fromkeys(items, 0.0)
    for i, j in combinations(items, 2):
        share = (1 + beats(i, j)) / 2
        wins[i] += share
        wins[j] += 1 - share
    return wins


def fas_pivot(items, beats, draw_pivot):
    if not items:
        return []
    pivot = draw_pivot(items)
    before = [item for item in items if item != pivot and beats(item, pivot) > 0]
    after = [item for item in items if item != pivot and item not in before]
    return [*fas_pivot(before, beats, draw_pivot), pivot, *fas_pivot(after, beats, draw_pivot)]
