"""Whatever its headers say, a table gets its own board, or a stop whose offers include it."""

import re
import shlex
import string
from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import prefrank as pr

pytestmark = pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")
TREES = np.array(["oak", "elm", "ash", "yew", "fir", "bay"])
STRENGTH = np.linspace(1.5, -1.5, len(TREES))


def sides(rng, count=60, size=2):
    players = np.array([rng.choice(len(TREES), size, replace=False) for _ in range(count)])
    return TREES[players], STRENGTH[players] + rng.gumbel(size=players.shape)


def games(rng, words=None):
    names, merit = sides(rng)
    won = merit[:, 0] > merit[:, 1]
    return {"a": names[:, 0], "b": names[:, 1], "outcome": np.where(won, *(words or names.T))}


def scores(rng):
    names, merit = sides(rng)
    goals = np.round(merit + 3).clip(0).astype(int)
    return {"a": names[:, 0], "b": names[:, 1], "score_a": goals[:, 0], "score_b": goals[:, 1]}


def score_in_a_cell(rng):
    table = scores(rng)
    return table | {
        "outcome": [f"{x}-{y}" for x, y in zip(table.pop("score_a"), table.pop("score_b"), strict=True)]
    }


def in_order(rng, size):
    names, merit = sides(rng, size=size)
    return np.take_along_axis(names, np.argsort(-merit), axis=1)


def teams(rng):
    names, merit = sides(rng, 120, size=4)
    names = np.where((merit[:, :2].sum(1) > merit[:, 2:].sum(1))[:, None], names, names[:, ::-1])
    return dict(zip(("winner1", "winner2", "loser1", "loser2"), names.T, strict=True))


def lists(rng, owner, value):
    names, merit = sides(rng, 20, size=4)
    values = {
        "rating": np.round(2 * merit + 10).astype(int),
        "place": np.argsort(np.argsort(-merit)) + 1,
        "chosen": (merit == merit.max(1, keepdims=True)).astype(int),
    }
    return {
        owner: np.repeat([f"g{at}" for at in range(20)], 4),
        "item": names.ravel(),
        value: values[value].ravel(),
    }


def short_ballots(rng):
    names = np.where(np.arange(3) < rng.integers(1, 4, (60, 1)), in_order(rng, 3), "")
    return dict(zip(("first choice", "second choice", "third choice"), names.T, strict=True))


def best_and_worst(rng):
    names, merit = sides(rng, size=4)
    picks = {"best": names[np.arange(60), merit.argmax(1)], "worst": names[np.arange(60), merit.argmin(1)]}
    return {f"item{at + 1}": names[:, at] for at in range(4)} | picks


SHAPES = {
    "winner and loser": lambda rng: dict(zip(("winner", "loser"), in_order(rng, 2).T, strict=True)),
    "named winner": games,
    "a or b": lambda rng: games(rng, ("a", "b")),
    "1 or 0": lambda rng: games(rng, (1, 0)),
    "scores": scores,
    "score in a cell": score_in_a_cell,
    "teams": teams,
    "ratings": lambda rng: lists(rng, "user", "rating"),
    "races": lambda rng: lists(rng, "race", "place"),
    "choices": lambda rng: lists(rng, "task", "chosen"),
    "ballots": short_ballots,
    "ranking in a cell": lambda rng: {"ranking": [" > ".join(row) for row in in_order(rng, 3)]},
    "best and worst": best_and_worst,
}
JUNK = [
    lambda rng, count: np.arange(count) + 1,
    lambda rng, count: np.round(rng.normal(50, 10, count), 2),
    lambda rng, count: rng.integers(0, 1000, count),
    lambda rng, count: rng.choice(["north", "south", "east", "west", "centre"], count),
    lambda rng, count: rng.choice(["on", "off"], count),
    lambda rng, count: [f"ref-{each:x}" for each in rng.integers(2**40, size=count)],
    lambda rng, count: ["2024-03-14"] * count,
]


def wins(evidence):
    """Who was put ahead of whom, and how often. Every board follows from this."""
    if evidence.kind == "events":
        return None
    table, found = evidence.table(), Counter()
    if evidence.kind == "comparisons":
        for a, b, share, weight in table.select("a", "b", "outcome", "weight").rows():
            found.update({(a, b): share * weight, (b, a): (1 - share) * weight})
        return +found
    key, value = {
        "ratings": ("user", "rating"),
        "rankings": ("list", "place"),
        "choices": ("task", "chosen"),
    }[evidence.kind]
    for _, rows in table.group_by(key) if "item" in table.columns else ():
        ranked = rows.sort(value, descending=value != "place").select("item", value).rows()
        found.update((x, y) for (x, mine), (y, theirs) in combinations(ranked, 2) if mine != theirs)
    return found


def offers_in(message):
    """The arguments of ``read`` for each line of options."""
    for line in re.findall(r"^  (-.*)$", message, re.MULTILINE):
        options, words = {"columns": {}, "covariates": []}, iter(shlex.split(line))
        for word in words:
            if word == "-c":
                role, _, name = next(words).partition("=")
                options["columns"].setdefault(role, []).append(name)
            elif word == "--covariate":
                options["covariates"].append(next(words))
            else:
                options[word[2:]] = next(words) if word == "--outcomes" else True
        yield options


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", SHAPES)
def test_nonsense_headers_shuffled_columns_and_junk(shape, seed, tmp_path):
    rng = np.random.default_rng([seed, len(shape)])
    clean = pl.DataFrame(SHAPES[shape](rng))
    right = wins(pr.read(clean))
    junk = [pl.Series(JUNK[at](rng, len(clean))) for at in rng.choice(len(JUNK), 3, replace=False)]
    cells = clean.get_columns() + junk
    nonsense = ["z" + "".join(rng.choice(list(string.ascii_lowercase), 6)) + "q" for _ in cells]
    # With an odd seed, about half of the headers stay as they were.
    kept = [name if seed % 2 and rng.random() < 0.5 else None for name in clean.columns] + [None] * len(junk)
    names = [name or other for name, other in zip(kept, nonsense, strict=True)]
    shuffled = {names[at]: cells[at] for at in rng.permutation(len(cells))}
    pl.DataFrame(shuffled).write_csv(path := tmp_path / "in.csv")
    try:
        readings, said = [pr.read(path)], ""
    except pr.PrefrankError as stop:
        readings, said = (pr.read(path, **options) for options in offers_in(str(stop))), stop
    assert any(wins(evidence) == right for evidence in readings), (path.read_text()[:400], str(said))
