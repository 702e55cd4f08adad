"""What comes next for a user: choosing the constants on validation data, and measuring on test data.

Usage: python -m experiments.next_item test [TASK...]
       python -m experiments.next_item cold [validation]
       python -m experiments.next_item newcomers
       python -m experiments.next_item large
       python -m experiments.next_item tune [CONSTANT[=VALUE;...]...] [TASK...]

``tune`` never reads a test part. It splits each training part again in the same way, and moves one constant
at a time away from its present value.
"""

import resource
import sys
import time
from ast import literal_eval
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

import prefrank as pr
from benchmarks.harness import data_folder, print_table
from experiments.completion_protocol import metrics_of_scores
from experiments.simulated.events import simulate_events
from prefrank.core.messages import silenced
from prefrank.evaluation.metrics import list_metrics
from prefrank.evaluation.scoring import top_lists
from prefrank.evaluation.splits import hold_out
from prefrank.numerics.threads import computing
from prefrank.personal.history import History
from prefrank.personal.methods.sequence.constants import CURRENT
from prefrank.personal.methods.sequence.scorer import ChoiceScorer

TOP = 10
LIKED = 4.0
USERS_TO_TUNE_ON = 12_000
OPPOSITES = (
    (
        ("Halloween (1978", "Nightmare on Elm Street, A", "Exorcist, The", "Scream (1996"),
        ("Pretty Woman", "Sleepless in Seattle", "When Harry Met Sally", "Notting Hill"),
    ),
    (
        ("Shining, The", "Psycho (1960", "Alien (1979", "Carrie (1976"),
        ("Titanic (1997", "Ghost (1990", "You've Got Mail", "Sense and Sensibility"),
    ),
)


@dataclass(frozen=True)
class Task:
    path: str
    split: str
    repeats: bool = False
    features: str | None = None


TASKS = {
    "ml-1m-last": Task("ml-1m/in-order.csv.gz", "last"),
    "beauty-last": Task("beauty/events.csv.gz", "last"),
    "beauty-tags": Task("beauty/events.csv.gz", "last", features="beauty/items.csv"),
    "ml-100k-user-time": Task("ml-100k/u.data", "user-time"),
    "ml-100k-time": Task("ml-100k/u.data", "time"),
    "retail-time": Task("retail/invoices.csv.gz", "time"),
    "retail-again": Task("retail/invoices.csv.gz", "time", repeats=True),
    "ml-1m-random": Task("ml-1m/ratings.dat", "random"),
}
ORDERED = ["ml-1m-last", "beauty-last", "ml-100k-user-time"]
CLOCKED = ["ml-100k-user-time", "ml-100k-time", "retail-time", "retail-again"]
RATED = ["ml-100k-user-time", "ml-100k-time", "ml-1m-random"]
LOW_RANK = ["beauty-last", "ml-100k-user-time", "retail-time", "ml-1m-random"]
TRIALS = {
    "liked_between": (((0.05, 0.5), (0.4, 0.8)), RATED),
    "middling_counts": ((False,), RATED),
    "middling_between": (((0.0, 0.05), (0.1, 0.25)), RATED),
    "liking_levels": ((0.45, 0.8), RATED),
    "liking_power": ((1.0, 2.2), RATED),
    "liking_spread": ((0.35, 0.8), RATED),
    "count_power": ((0.01, 0.5), CLOCKED[2:]),
    "latest_decay": ((0.4, 0.75), ORDERED),
    "recent_decay": ((0.8, 0.95), ORDERED),
    "successor_reach": ((5, 20), ORDERED),
    "damping": ((3.0, 30.0), ORDERED),
    "anchors": ((2, 6), ORDERED),
    "match_power": ((2, 4), ORDERED),
    "directions": ((64, 160), LOW_RANK),
    "direction_damping": ((5.0, 60.0), LOW_RANK),
    "horizon": ((1, 10), ORDERED + CLOCKED[1:]),
    "latest_share": ((0.025, 0.2), CLOCKED),
    "latest_weight": ((0.1, 0.3), CLOCKED),
    "trend_bonus": (((0.0, 0.0, 0.0), (0.0, 1.0, 1.0)), CLOCKED),
    "head_share": ((0.01, 1.0), [name for name in TASKS if name != "beauty-tags"]),
    "prior_precision": ((1.0, 30.0), ["beauty-last", *CLOCKED]),
    "feature_gain": ((4.0, 64.0), ["beauty-tags"]),
}


def split(evidence, how, number):
    if how != "random":
        return hold_out(evidence, how, 0.2, np.random.default_rng(0))
    # The first of these is the split of benchmarks/personal.py.
    held = np.random.default_rng(number).random(len(evidence)) < 0.2
    return evidence.subset(~held), evidence.subset(held)


@cache
def parts(name, validating):
    """Return the evidence to fit, and the hits of the users who have some."""
    task = TASKS[name]
    train, test = split(pr.read(data_folder() / task.path), task.split, 0)
    if validating:
        train, test = split(train, task.split, 1)
    keep = np.diff(train.starts)[test.user] > 0
    if validating:
        keep &= np.random.default_rng(0).permutation(len(test.users))[test.user] < USERS_TO_TUNE_ON
    test = test.subset(keep & (test.value >= LIKED if isinstance(test, pr.Ratings) else True))
    earlier, cells = (
        np.unique(part.user.astype(np.int64) * len(part.items) + part.item) for part in (train, test)
    )
    cells = cells if task.repeats else np.setdiff1d(cells, earlier)
    hits = pr.Ratings.from_codes(
        train.users, train.items, *np.divmod(cells, len(train.items)), np.ones(len(cells))
    )
    return train, hits


def ndcg(ranker, name, validating):
    hits = parts(name, validating)[1]
    lists = top_lists(ranker, hits.starts, TOP, "next", TASKS[name].repeats)
    return list_metrics(hits, *lists, TOP)[f"top{TOP}_ndcg"].mean()


def default_fit(name, validating):
    train, features = parts(name, validating)[0], TASKS[name].features
    method = pr.Sequence() if isinstance(train, pr.Events) else pr.OrdinalFactors(fit_next=not validating)
    return method.fit(train, item_features=features and data_folder() / features)


@cache
def fitted_for_tuning(name):
    return default_fit(name, True)


def validated(name, constants):
    train, features = parts(name, True)[0], None
    if isinstance(train, pr.Ratings):
        ranker = fitted_for_tuning(name)
        choices = ChoiceScorer.unfitted(train, None, None, 0, constants)
        return ndcg(replace(ranker, scorer=replace(ranker.scorer, choices=choices)), name, True)
    if TASKS[name].features:
        features = fitted_for_tuning(name).item_features
    scorer = ChoiceScorer.unfitted(train, features, None, 0, constants).fitted
    return ndcg(pr.Ranker(pr.Sequence(), scorer, History.of(train)), name, True)


def tune(words):
    names, trials = [word for word in words if word in TASKS], {}
    for word in words:
        constant, _, values = word.partition("=")
        if word not in TASKS:
            usual, tasks = TRIALS.get(constant, ((), list(TASKS)))
            trials[constant] = [*map(literal_eval, values.split(";"))] if values else usual, tasks
    present = cache(lambda name: validated(name, CURRENT))
    for constant, (values, tasks) in (trials or TRIALS).items():
        rows = [
            [name, f"{present(name):.4f}"]
            + [f"{validated(name, replace(CURRENT, **{constant: x})) - present(name):+.4f}" for x in values]
            for name in names or tasks
        ]
        print_table(
            constant, ["validation NDCG@10", str(getattr(CURRENT, constant)), *map(str, values)], rows
        )


def baselines(name):
    """Return popular and EASE at their defaults, and EASE with the penalty that is best on validation."""
    train = parts(name, False)[0]
    liked = LIKED if isinstance(train, pr.Ratings) else None
    own = [ndcg(method(liked=liked).fit(train), name, False) for method in (pr.Popular, pr.EASE)]
    penalty = max(
        pr.EASE.grid["penalty"],
        key=lambda x: ndcg(pr.EASE(liked=liked, penalty=x).fit(parts(name, True)[0]), name, True),
    )
    return [*own, ndcg(pr.EASE(liked=liked, penalty=penalty).fit(train), name, False)]


def test(names):
    rows = []
    for name in names or TASKS:
        users = np.count_nonzero(np.diff(parts(name, False)[1].starts))
        start = time.process_time()
        ranker = default_fit(name, False)
        seconds = time.process_time() - start
        figures = [ndcg(ranker, name, False), *([] if TASKS[name].features else baselines(name))]
        rows.append(
            [name, f"{users:,}", f"{seconds:.0f}", *[f"{x:.4f}" for x in figures], *[""] * (4 - len(figures))]
        )
    print_table(
        "Test NDCG@10", ["", "users", "CPU s to fit", "default", "popular", "ease", "ease, tuned"], rows
    )


def cold(words):
    """Hold out a fifth of MovieLens-1M's films whole, and order them by their genres and year alone."""
    train = pr.read(data_folder() / "ml-1m/ratings.dat")
    features = pl.DataFrame(movies(), schema=["item", "title", "genres"], orient="row")
    for number in range(1 + ("validation" in words)):
        held = (np.random.default_rng(number).random(len(train.items)) < 0.2)[train.item]
        train, held_out = train.subset(~held), train.subset(held)
    held_out = held_out.subset(np.diff(train.starts)[held_out.user] > 0)
    # The fit reads nothing of the held-out films, not even their features.
    known = features.filter(pl.col("item").is_in(train.items.take(np.unique(train.item)).implode()))
    ranker = pr.OrdinalFactors().fit(train.table(), item_features=known).with_features(item_features=features)
    wanted = held_out.table().select("user", "item")
    lists = ranker.recommend(top="all", candidates=wanted)
    scores = wanted.join(lists, on=["user", "item"], maintain_order="left")["score"].to_numpy()
    print_table("Films held out whole", ["tau"], [[f"{metrics_of_scores(held_out, scores)['tau']:.4f}"]])


def movies():
    lines = (data_folder() / "ml-1m/movies.dat").read_text("latin-1").splitlines()
    return [line.split("::") for line in lines]


def newcomers(_):
    """List the top ten of two newcomers with opposite ratings of four horror films and four romances."""
    ranker = pr.OrdinalFactors().fit(data_folder() / "ml-1m/ratings.dat")
    titles = {item: title for item, title, _ in movies()}
    for horror, romance in OPPOSITES:
        items = [next(i for i, t in titles.items() if t.startswith(start)) for start in horror + romance]
        stars = [5] * 4 + [1] * 8 + [5] * 4
        new = pl.DataFrame({"user": ["horror"] * 8 + ["romance"] * 8, "item": items * 2, "rating": stars})
        for goal in ("like", "next"):
            lists = ranker.recommend_new(new, goal=goal)["item"].replace_strict(titles).to_list()
            shared = len(set(lists[:TOP]) & set(lists[TOP:]))
            rows = [list(pair) for pair in zip(lists[:TOP], lists[TOP:], strict=True)]
            print_table(f"Goal {goal}: {shared} shared", ["likes horror", "likes romance"], rows)


def large(_):
    """Time a simulated log with a catalogue of 100,000 items."""
    pr.Sequence().fit(simulate_events(200, 80, 5).events).recommend()
    events, start = simulate_events(users=100_000, items=100_000, length=10).events, time.process_time()
    ranker = pr.Sequence().fit(events)
    fitted = time.process_time()
    ranker.recommend(ranker.users[:1000])
    figures = len(events), fitted - start, time.process_time() - fitted
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    columns = ["events", "CPU s to fit", "CPU s for 1,000 lists", "peak MB"]
    print_table("100,000 users and items", columns, [[f"{x:,.0f}" for x in (*figures, megabytes)]])


if __name__ == "__main__":
    with silenced(), computing(1):
        {step.__name__: step for step in (tune, test, cold, newcomers, large)}[sys.argv[1]](sys.argv[2:])
