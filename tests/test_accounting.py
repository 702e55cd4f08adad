"""Every method against every aspect of the evidence: each cell is used, refused or named."""

import logging
import re
import warnings
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.core.aspects import Aspect
from prefrank.core.messages import silenced
from prefrank.core.methods import METHODS, method_class
from prefrank.evidence import Ids
from prefrank.evidence.accounting import TREATMENTS, aspects_of

QUICK = {"ordinal-factors": {"sweeps": 2}, "low-rank": {"rank": 1}, "one-bit": {"tolerance": 0.01}}

FRAME = simulate_shop(users=130, items=14, ratings=800).table().select("user", "item", "rating")
PAIRS = FRAME.join(FRAME, on="user").filter(pl.col("item") < pl.col("item_right")).sort(pl.all())
GAMES = PAIRS.filter(pl.col("rating") != pl.col("rating_right")).select(
    "user", a="item", b="item_right", outcome=(pl.col("rating") > pl.col("rating_right")).cast(pl.Float64)
)
PLAIN = {
    "ratings": pr.read(FRAME),
    "events": pr.read(FRAME.drop("rating")),
    "comparisons": pr.read(GAMES),
    "rankings": pr.read(
        FRAME.select("user", "item", list="user", place=6 - pl.col("rating")), unlisted="absent"
    ),
}
TWO = Ids.encode(pl.Series(["dislike", "purchase"]))[0]


def drawn(count, below, kind=np.int32):
    return np.random.default_rng(0).integers(below, size=count).astype(kind)


def days(item):
    """Times at which one item after another is in fashion."""
    return 19_000 + 10.0 * item + np.arange(len(item)) / 1000


def with_columns(kind, **columns):
    evidence = PLAIN[kind]
    count = len(evidence.lists) if kind == "rankings" else len(evidence)
    return replace(evidence, **{name: x(count) if callable(x) else x for name, x in columns.items()})


@cache
def cases():
    """Map an aspect and a kind of evidence to such evidence with that aspect, and any arguments of fit."""
    weights, halves = (lambda n: 1 + 30 * drawn(n, 3, float)), (lambda n: drawn(n, 2))
    of_games_and_lists = {
        "clusters": {"cluster": lambda n: drawn(n, 9)},
        "categories": {"categories": TWO, "category": halves},
    }
    found = {
        (aspect, kind): with_columns(kind, **columns)
        for aspect, columns in of_games_and_lists.items()
        for kind in ("comparisons", "rankings")
    }
    ties = PAIRS.filter(pl.col("rating") == pl.col("rating_right")).select("user", a="item", b="item_right")
    mates = GAMES.with_columns(a2="x" + pl.col("a"), b2="x" + pl.col("b"))
    orders = PLAIN["rankings"].orders
    favourite = orders.item[np.lexsort((-orders.value, orders.user))][orders.starts[:-1]]
    found |= {
        ("teams", "comparisons"): pr.read(mates, columns={"a": ["a", "a2"], "b": ["b", "b2"]}),
        ("ties", "comparisons"): pr.read(pl.concat([GAMES, ties.with_columns(outcome=0.5)])),
        ("weights", "comparisons"): with_columns("comparisons", weight=weights),
        ("weights", "events"): with_columns("events", weight=weights),
        ("weights", "rankings"): with_columns("rankings", counts=weights),
        ("judges", "comparisons"): PLAIN["comparisons"],
        ("judges", "ratings"): PLAIN["ratings"],
        ("covariates", "comparisons"): with_columns(
            "comparisons", covariates=lambda n: drawn(n, 5, float)[:, None] - 2, covariate_names=("x",)
        ),
        ("time", "rankings"): with_columns(
            "rankings", orders=replace(orders, time=days(favourite)[orders.user])
        ),
        ("margins", "comparisons"): with_columns(
            "comparisons",
            score_a=lambda n: PLAIN["comparisons"].outcome * weights(n),
            score_b=1 - PLAIN["comparisons"].outcome,
        ),
        ("neutral ground", "comparisons"): with_columns("comparisons", neutral=lambda n: drawn(n, 2, bool)),
        ("unlisted items", "rankings"): with_columns("rankings", unlisted="last"),
        ("event types", "events"): with_columns("events", types=TWO, type=halves),
        ("baskets", "events"): with_columns("events", basket=lambda n: np.arange(n, dtype=np.int32) // 3),
    }
    found |= {
        ("time", kind): with_columns(kind, time=days(PLAIN[kind].item)) for kind in ("ratings", "events")
    }
    found["time", "comparisons"] = with_columns("comparisons", time=days(PLAIN["comparisons"].a))
    features = {"item_features": PLAIN["ratings"].items.values.to_frame("item").with_columns(x=drawn(14, 3))}
    return {key: (evidence, {}) for key, evidence in found.items()} | {
        ("features", kind): (evidence, features) for kind, evidence in PLAIN.items()
    }


def dated(evidence):
    """Some methods need times, whichever aspect is being tried."""
    if isinstance(evidence, pr.Rankings):
        return replace(evidence, orders=replace(evidence.orders, time=evidence.orders.user / 10))
    return replace(evidence, time=evidence.user / 10)


def answer(name, evidence, is_of_time, **arguments):
    if name in ("dynamic", "elo") and not is_of_time:
        evidence = dated(evidence)
    model = method_class(name)(**QUICK.get(name, {})).fit(evidence, **arguments)
    if isinstance(model, pr.Leaderboard):
        return model.table().select("item", "score", "se")
    # Times bear on what comes next, which is the last goal of a method that has it.
    return model.recommend(top="all", goal=model.method.goals[-is_of_time], include_rated=True)


@cache
def plain_answer(name, kind, is_of_time):
    with silenced():
        return answer(name, PLAIN[kind], is_of_time and METHODS[name].family == "personal")


def test_the_table_has_every_aspect():
    assert {aspect for aspect, _ in cases()} == set(get_args(Aspect)) == set(TREATMENTS)
    assert [key for key, (rows, more) in cases().items() if not more and key[0] not in aspects_of(rows)] == []


@pytest.mark.parametrize("name", METHODS)
def test_no_aspect_is_ignored_in_silence(name, caplog):
    caplog.set_level(logging.INFO, "prefrank")
    ignored = []
    for (aspect, kind), (evidence, arguments) in cases().items():
        if not isinstance(evidence, method_class(name).takes):
            continue
        caplog.clear()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                found, said = answer(name, evidence, aspect == "time", **arguments), ""
                is_used = not found.equals(plain_answer(name, kind, aspect == "time"))
            except pr.PrefrankError as error:
                is_used, said = False, str(error)
        said = " ".join([said, *caplog.messages, *(str(each.message) for each in caught)])
        # Every list is for one user, even where all users get the same.
        is_used |= aspect == "judges" and METHODS[name].family == "personal"
        # A tie is half a win for each side, which moves no majority.
        is_used |= (name, aspect) == ("copeland", "ties")
        if aspect == "judges" and not is_used:
            with silenced():
                # A mark is only ever set against the same rater's, so there is no board of marks without
                # them.
                if kind == "ratings":
                    continue
                anonymous = replace(dated(evidence), users=None, user=None)
                is_used = not found.equals(answer(name, anonymous, True))
        if not (is_used and aspect in method_class(name).honours) and TREATMENTS[aspect].subject not in said:
            ignored.append(f"{aspect} of {kind}")
    assert ignored == []


@pytest.mark.parametrize(
    ("method", "rows", "idle"),
    [
        (pr.BradleyTerry(rounds=30), GAMES, "rounds"),
        (pr.BradleyTerry(rounds=30, intervals="bootstrap"), GAMES, None),
        (pr.BradleyTerry(levels=False), GAMES, "levels"),
        (pr.BradleyTerry(levels=False), FRAME, None),
        (pr.EigenRank(restart=0.3), FRAME, "restart"),
        (pr.EigenRank(restart=0.3, order="walk"), FRAME, None),
        (pr.OrdinalFactors(fit_next=True, sweeps=1), GAMES, "fit_next"),
    ],
)
@pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")
def test_a_setting_that_can_have_no_effect_is_named(method, rows, idle, caplog):
    with caplog.at_level(logging.INFO, "prefrank"):
        method.fit(rows)
    assert re.findall(r"does not use the setting (\w+)", caplog.text) == ([idle] if idle else [])
