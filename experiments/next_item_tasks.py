"""The questions that ``next_item`` asks of each public data set.

Each task has a test form and a validation form. The validation form lies wholly within the test form's
training part, which it splits again in the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

import numpy as np
import polars as pl

import prefrank as pr
from benchmarks.harness import data_folder
from prefrank.evaluation.splits import hold_out

TOP = 10
LIKED = 4.0
USERS_TO_TUNE_ON = 12_000
IDEAL = np.cumsum(1 / np.log2(np.arange(TOP) + 2))


@dataclass(frozen=True)
class Task:
    train: object
    questions: str
    answers: Callable
    features: object = None

    def fitted(self):
        method = pr.Sequence() if isinstance(self.train, pr.Events) else pr.OrdinalFactors(fit_next=True)
        return method.fit(self.train, item_features=self.features)

    def judged(self, ranker):
        return np.array(self.answers(ranker))


def ndcg(lists, hits):
    hits = hits.select("user", "item").unique()
    gains = (
        lists.join(hits, on=["user", "item"])
        .group_by("user")
        .agg(gain=(1 / (pl.col("rank") + 1).log(2)).sum())
    )
    users = hits.group_by("user").len().join(gains, on="user", how="left").fill_null(0)
    return float(np.mean(users["gain"].to_numpy() / IDEAL[users["len"].clip(0, TOP).to_numpy() - 1]))


def of_known_users(ranker, hits, **request):
    hits = hits.filter(pl.col("user").is_in(ranker.users.implode()))
    return ndcg(ranker.recommend(hits["user"].unique(), TOP, goal="next", **request), hits)


def firsts(later, earlier):
    return later.join(earlier, on=["user", "item"], how="anti")


def held_out(path, how, validating, features=None, cuts=1):
    """Hold out rows as ``evaluate`` does. A rating of 4 or 5 is a hit."""
    train = pr.read(data_folder() / path)
    for number in range(1 + cuts * validating):
        if how == "random":
            # The first of these is the split of benchmarks/personal.py.
            held = np.random.default_rng(number).random(len(train)) < 0.2
            train, test = train.subset(~held), train.subset(held)
        else:
            train, test = hold_out(train, how, 0.2, np.random.default_rng(0))
    keep = np.diff(train.starts)[test.user] > 0
    if validating:
        keep &= np.random.default_rng(0).permutation(len(test.users))[test.user] < USERS_TO_TUNE_ON
    hits = test.subset(keep & (test.value >= LIKED if isinstance(test, pr.Ratings) else True)).table()
    hits = firsts(hits, train.table())
    return Task(
        train,
        "new items",
        lambda ranker: [of_known_users(ranker, hits)],
        features and data_folder() / features,
    )


@cache
def log(path, **columns):
    return pr.read(data_folder() / path, columns=columns or None).table()


def cut_at(rows, start, end=None):
    later = rows.filter(pl.col("time") >= start, *([pl.col("time") < end] if end else []))
    return rows.filter(pl.col("time") < start), later


def purchases(rows):
    return rows.filter(event="purchase")


def groceries(validating):
    dates = [datetime(2017, 9, 1)] * validating + [datetime(2017, 11, 1)]
    earlier, later = cut_at(log("groceries/purchases.csv.gz", time="transaction_timestamp"), *dates)
    next_basket = later.filter(pl.col("time") == pl.col("time").min().over("user"))

    def answers(ranker):
        again = [of_known_users(ranker, hits, include_rated=True) for hits in (later, next_basket)]
        return [*again, of_known_users(ranker, firsts(later, earlier))]

    return Task(pr.read(earlier), "two months / next basket / new items", answers)


def brands(validating, days_earlier=0):
    dates = [datetime(2013, 6, 16)] * validating + [datetime(2013, 7, 16)]
    dates = [date - timedelta(days_earlier * validating) for date in dates]
    earlier, later = cut_at(log("brands/events.csv.gz"), *dates)

    def answers(ranker):
        first = firsts(purchases(later), purchases(earlier))
        return [of_known_users(ranker, purchases(later), include_rated=True), of_known_users(ranker, first)]

    return Task(pr.read(earlier), "purchases / first purchases", answers)


def retail(validating, cuts=1):
    rows = log("retail/invoices.csv.gz")
    for _ in range(1 + cuts * validating):
        rows, later = cut_at(rows, rows["time"].quantile(0.8, "higher"))

    def answers(ranker):
        first = firsts(purchases(later), rows)
        return [of_known_users(ranker, first), of_known_users(ranker, purchases(later), include_rated=True)]

    return Task(pr.read(rows), "new items / with repeats", answers)


def retail_carts(validating):
    """Give three random items of each later basket that has more, as the cart of a visitor."""
    dates = [datetime(2011, 8, 1)] * validating + [datetime(2011, 10, 1)]
    earlier, later = cut_at(log("retail/invoices.csv.gz"), *dates)
    baskets = (
        purchases(later)
        .join(earlier, on="item", how="semi")
        .select("item", user="cart " + pl.col("basket").cast(str))
    )
    baskets = (
        baskets.unique()
        .sort("user", "item")
        .filter(pl.len().over("user") > 3)
        .sample(fraction=1, shuffle=True, seed=0)
    )
    is_given = pl.int_range(pl.len()).over("user") < 3

    def answers(ranker):
        return [
            ndcg(ranker.recommend_new(pr.read(baskets.filter(is_given)), top=TOP), baskets.filter(~is_given))
        ]

    return Task(pr.read(earlier), "rest of a basket", answers)


def retail_titles(validating):
    """Rank the items that are first sold after the cut, of which the model has only the titles."""
    dates = [datetime(2011, 6, 1)] * validating + [datetime(2011, 9, 1)]
    earlier, later = cut_at(log("retail/invoices.csv.gz"), *dates)
    lines = pl.read_csv(data_folder() / "retail/invoices.csv.gz", infer_schema=False).drop_nulls(
        ["Description", "CustomerID"]
    )
    titles = lines.unique("StockCode", keep="first", maintain_order=True).select(
        item="StockCode", title="Description"
    )
    hits = purchases(later).join(earlier, on="item", how="anti")
    new, old = (titles.join(rows, on="item", how="semi") for rows in (hits, earlier))

    def answers(ranker):
        return [of_known_users(ranker.with_features(item_features=new), hits, candidates=new["item"])]

    return Task(pr.read(earlier), "new items from titles", answers, old)


def retail_update(validating):
    """Fit, let two weeks pass, and ask for the new items of the next two."""
    start, fortnight = datetime(2011, 9 if validating else 10, 1), timedelta(14)
    known, later = cut_at(log("retail/invoices.csv.gz"), start + fortnight, start + 2 * fortnight)
    earlier, meanwhile = cut_at(known, start)
    hits = firsts(purchases(later), known).join(earlier, on="user", how="semi")

    def answers(ranker):
        stale = of_known_users(ranker, hits, exclude=meanwhile.select("user", "item"))
        return [
            stale,
            *(of_known_users(x, hits) for x in (ranker.updated(meanwhile), ranker.method.fit(known))),
        ]

    return Task(pr.read(earlier), "stale / updated / refitted", answers)


TASKS = {
    "ml-1m-last": partial(held_out, "ml-1m/in-order.csv.gz", "last"),
    "beauty-last": partial(held_out, "beauty/events.csv.gz", "last"),
    "beauty-tags": partial(held_out, "beauty/events.csv.gz", "last", features="beauty/items.csv"),
    "ml-100k-user-time": partial(held_out, "ml-100k/u.data", "user-time"),
    "ml-100k-time": partial(held_out, "ml-100k/u.data", "time"),
    "ml-1m-random": partial(held_out, "ml-1m/ratings.dat", "random"),
    "groceries": groceries,
    "brands": brands,
    "retail": retail,
    "retail-carts": retail_carts,
    "retail-titles": retail_titles,
    "retail-update": retail_update,
    # One cut of a small log is noisy, so earlier ones steady the tuning. They have no test form of their own.
    "brands-earlier": partial(brands, days_earlier=20),
    **{f"retail-earlier-{cuts}": partial(retail, cuts=cuts) for cuts in (2, 3)},
    **{
        f"ml-100k-earlier-{cuts}": partial(held_out, "ml-100k/u.data", "time", cuts=cuts)
        for cuts in (2, 3, 4)
    },
}
