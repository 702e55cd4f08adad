"""Saves a small model of each kind, with its output, for later releases to open.

Run it once when the format version rises: python -m tests.models.make. Never remake an older folder.
"""

from pathlib import Path

import numpy as np
import polars as pl

import prefrank as pr
from prefrank.methods import METHODS, method_class
from prefrank.simulate.shop import simulate_shop
from prefrank.storage import FORMAT_VERSION

RATINGS = simulate_shop(users=24, items=10, ratings=115).table()
NEWCOMER = pl.DataFrame({"user": "new", "item": ["i01", "i02", "i03", "i04"], "rating": [1, 5, 3, 2]})


def games():
    rng = np.random.default_rng(0)
    a = rng.integers(6, size=1500)
    b = (a + rng.integers(1, 6, size=1500)) % 6
    length = rng.integers(-1, 2, size=1500)
    lead = (a - b) / 4 + 2 * np.sin(a - b) + 0.3 + length / 2 + rng.logistic(size=1500)
    outcome = np.where(np.abs(lead) < 0.4, 0.5, lead > 0)
    return pl.DataFrame(
        {"user": rng.integers(3, size=1500), "a": a, "b": b, "outcome": outcome, "length": length}
    )


def models():
    """Fit every method, and the settings and evidence that change what a file holds."""
    ratings, comparisons = pr.read(RATINGS), pr.read(games().drop("length"))
    rankings = pr.read(RATINGS.select(list="user", item="item", place=6 - pl.col("rating")))
    styled = pr.read(games().drop("user"), covariates=["length"])
    fits = {
        name: (method_class(name)(), ratings if e.family == "personal" else comparisons)
        for name, e in METHODS.items()
    }
    fits |= {
        "multirank": (pr.MultiRank(min_overlap=2, weighted=True, undecided="coin", seed=3), ratings),
        "ordinal-factors-games": (pr.OrdinalFactors(sweeps=10), comparisons),
        "altsvm-games": (pr.AltSVM(), comparisons),
        "plackett-luce": (pr.PlackettLuce(), rankings),
        "bradley-terry-effects": (pr.BradleyTerry(ties="davidson", advantage=True), styled),
        "bradley-terry-bootstrap": (pr.BradleyTerry(intervals="bootstrap"), comparisons),
        "bradley-terry-ratings": (pr.BradleyTerry(), ratings),
    }
    return {name: method.fit(evidence) for name, (method, evidence) in fits.items()}


def output(model):
    """Return one table that uses every part of a model."""
    if isinstance(model, pr.Ranker):
        tables = [
            model.recommend(model.users[:3], goal=goal, include_rated=True) for goal in model.method.goals
        ]
        if model.items.dtype == pl.String:
            tables.append(model.recommend_new(pr.read(NEWCOMER)))
        chance = model.compare(model.items[0], model.items[1], user=model.users[0]).probability
    else:
        tables = [model.table().drop("note"), model.effects(), model.circles()]
        chance = model.probability(*sorted(model.table()["item"])[:2])
    return pl.concat([*tables, pl.DataFrame({"probability": [chance]})], how="diagonal_relaxed")


if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir()
    for name, model in models().items():
        pr.save(model, folder / f"{name}.prefrank")
        output(model).write_csv(folder / f"{name}.csv")
