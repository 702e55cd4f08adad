"""Saves models of events, order and features, with their answers, for later releases to open.

Run it once when the format version rises: python -m tests.personal.saved_models FOLDER [NAME...]. Never
remake an older folder.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import prefrank as pr
from experiments.simulated.events import simulate_events
from experiments.simulated.surveys import simulate_best_worst
from tests.models.make import write

NEW_ITEM = pl.DataFrame({"item": ["new"], "genre": "genre 1", "year": 2030})
VISIT = pl.DataFrame({"item": ["i07", "i01", "i04"], "time": ["2022-08-01", "2022-08-02", "2022-08-03"]})


class Described:
    """A method that is always fitted with these features."""

    def __init__(self, method, **features):
        self.fit = lambda evidence: method.fit(evidence, **features)


def fits():
    log = simulate_events(users=120, items=40, length=8, repeats=0.2)
    events, rng = log.events, np.random.default_rng(0)
    genres = [f"genre {genre}" for genre in log.genre]
    items = pl.DataFrame({"item": events.items.values, "genre": genres, "year": rng.integers(1950, 2025, 40)})
    users = pl.DataFrame({"user": events.users.values, "age": rng.integers(18, 80, 120)})
    features = {"item_features": items, "user_features": users}
    ratings = events.table().unique(["user", "item"], keep="last", maintain_order=True).drop("weight")
    ratings = ratings.with_columns(rating=rng.integers(1, 6, len(ratings)))
    return {
        "sequence": (Described(pr.Sequence(), **features), events),
        "sequence-unordered": (pr.Sequence(), events.table().select("user", "item")),
        "popular": (pr.Popular(half_life=30.0), events),
        "frequent": (pr.Frequent(), events),
        "mixed-logit": (pr.MixedLogit(), simulate_best_worst(users=12, tasks=4, items=10).choices),
        "ease": (pr.EASE(penalty=20.0), events),
        "ordinal-factors-features": (Described(pr.OrdinalFactors(fit_next=True), **features), ratings),
        "ordinal-factors-next-on-first-use": (pr.OrdinalFactors(), ratings),
    }


def is_fitted_again(path):
    """Say whether a file has format 2's model of what comes next, which gives way to a new fit."""
    return b'"sequence/catalogue"' in path.read_bytes()


def answers(name, ranker):
    """Return one table of all that a model can answer beyond ``tests.models.make.output``."""
    if name == "mixed-logit":
        return pl.concat([ranker.utilities(), ranker.predict({"item": ["i01", "i02"]})], how="diagonal")
    user, request = ranker.users[0], {"goal": "next", "why": ranker.method.explains}
    visit = VISIT.with_columns(rating=pl.Series([5, 1, 4])) if name.startswith("ordinal") else VISIT
    tables = [
        ranker.recommend([user, "nobody"], 5, unknown="popular", **request),
        ranker.recommend_new(visit, top=5, **request),
        ranker.updated(visit.with_columns(user=pl.lit(user))).recommend([user], 5, **request),
        ranker.similar("i01", 5),
    ]
    if name.startswith(("sequence", "ordinal")):
        tables.append(ranker.next_questions(user, 3))
    if name in ("sequence", "ordinal-factors-features"):
        wider = ranker.with_features(item_features=NEW_ITEM)
        tables += [wider.recommend(ranker.users[:3], candidates=["new"], goal=g) for g in ("like", "next")]
    table = pl.concat(tables, how="diagonal")
    return table.with_columns(pl.col("because").list.join("|")) if request["why"] else table


if __name__ == "__main__":
    folder, models = (
        Path(sys.argv[1]),
        {name: fit for name, fit in fits().items() if name in (sys.argv[2:] or [name])},
    )
    write(models, folder)
    for name in models:
        answers(name, pr.load(folder / f"{name}.prefrank")).write_csv(folder / f"{name}.answers.csv")
