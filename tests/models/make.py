"""Saves a model of each kind, with its output, for later releases to open.

Run it once when the format version rises: python -m tests.models.make FOLDER. Never remake an older folder.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import prefrank as pr
from experiments.simulated.shop import simulate_shop

RATINGS = simulate_shop(users=24, items=10, ratings=115).table()
NEWCOMER = pl.DataFrame({"user": "new", "item": ["i01", "i02", "i03", "i04"], "rating": [1, 5, 3, 2]})
NEW_CHOOSER = pl.DataFrame({"user": 99, "winner": [0, 1, 4, 4], "loser": [1, 2, 3, 0]})


def games(items=6, users=3, count=1500):
    rng = np.random.default_rng(0)
    a = rng.integers(items, size=count)
    b = (a + rng.integers(1, items, size=count)) % items
    length = rng.integers(-1, 2, size=count)
    lead = (a - b) * 1.5 / items + 2 * np.sin(a - b) + 0.3 + length / 2 + rng.logistic(size=count)
    outcome = np.where(np.abs(lead) < 0.4, 0.5, lead > 0)
    return pl.DataFrame(
        {"user": rng.integers(users, size=count), "a": a, "b": b, "outcome": outcome, "length": length}
    )


def small_fits():
    """Every method, and the settings and evidence that change what a file holds."""
    ratings, comparisons = pr.read(RATINGS), pr.read(games().drop("length"))
    rankings = pr.read(
        RATINGS.select(list="user", item="item", place=6 - pl.col("rating")), unlisted="absent"
    )
    styled = pr.read(games().drop("user"), covariates=["length"])
    personal = pr.OrdinalFactors, pr.AltSVM, pr.Retargeted, pr.BlindRegression, pr.EigenRank, pr.ItemMean
    boards = pr.BradleyTerry, pr.Borda, pr.Copeland, pr.Constrained, pr.OneBit, pr.LowRank
    return {
        **{method.name: (method(), ratings) for method in personal},
        **{method.name: (method(), comparisons) for method in boards},
        "multirank": (pr.MultiRank(min_overlap=2, weighted=True, undecided="coin", seed=3), ratings),
        "ordinal-factors-games": (pr.OrdinalFactors(sweeps=10), comparisons),
        "altsvm-games": (pr.AltSVM(), comparisons),
        "plackett-luce": (pr.PlackettLuce(), rankings),
        "bradley-terry-effects": (pr.BradleyTerry(ties="davidson", advantage=True), styled),
        "bradley-terry-bootstrap": (pr.BradleyTerry(intervals="bootstrap"), comparisons),
        "bradley-terry-ratings": (pr.BradleyTerry(), ratings),
    }


def later_fits():
    """What format 2 added to leaderboards."""
    votes = games(users=12).with_columns(topic=pl.col("length") + 1).drop("length")
    day = pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(pl.len()))
    dated = votes.head(300).drop("user").with_columns(date=day)
    dated = dated.with_columns(score_a=4 * pl.col("outcome"), score_b=2).drop("outcome")
    seats = np.random.default_rng(1).random((200, 8)).argsort(axis=1)[:, :4]
    doubles = pl.DataFrame(seats, schema=["winner1", "winner2", "loser1", "loser2"]).with_columns(date=day)
    return {
        "bradley-terry-judges": (
            pr.BradleyTerry(prior="learn", judges="weighted"),
            pr.read(votes.drop("topic")),
        ),
        "bradley-terry-categories": (pr.BradleyTerry(), pr.read(votes, by="topic")),
        "bradley-terry-teams": (pr.BradleyTerry(), pr.read(doubles)),
        "dynamic": (pr.Dynamic(), pr.read(dated, by="topic")),
        "dynamic-teams": (pr.Dynamic(), pr.read(doubles)),
        "elo": (pr.Elo(), pr.read(dated.drop("topic"))),
    }


def later_output(board):
    """Return the answers that leaderboards have had since format 2."""
    first, second = sorted(set(board.table()["item"]))[:2]
    tables = [board.predict([{"a": first, "b": second}]).select("win", "tie", "loss")]
    if board.method.name in ("dynamic", "elo"):
        tables.append(board.history([first]).drop("time").tail(5))
    elif board.method.name == "bradley-terry" and board.method.judges == "weighted":
        tables.append(board.judges().drop("note"))
    return pl.concat(tables, how="diagonal_relaxed")


def large_fits():
    """Models large enough to reach the caps and approximations that ten items never meet."""
    ratings = pr.read(simulate_shop(users=110, items=90, ratings=2600).table())
    rivals = np.arange(1, 2010)
    hub = pl.DataFrame({"a": 0, "b": rivals, "wins_a": 1 + rivals % 7, "wins_b": 1 + rivals % 5})
    return {
        "large-ordinal-factors": (pr.OrdinalFactors(), ratings),
        "large-ordinal-factors-games": (pr.OrdinalFactors(sweeps=10), pr.read(games(80, 80).drop("length"))),
        "large-altsvm": (pr.AltSVM(), ratings),
        "large-multirank": (pr.MultiRank(min_overlap=4), ratings),
        "large-bradley-terry": (pr.BradleyTerry(), pr.read(hub)),
    }


def output(model):
    """Return one table that uses every part of a model."""
    if isinstance(model, pr.Ranker):
        tables = [
            model.recommend(model.users[:3], goal=goal, include_rated=True) for goal in model.method.goals
        ]
        if model.items.dtype == pl.String:
            tables.append(model.recommend_new(pr.read(NEWCOMER)))
        chance = model.compare(model.items[0], model.items[1], user=model.users[0]).probability
        if len(model.items) > 10:
            tables += _in_depth(model)
    else:
        tables = [model.table().drop("note").head(100), model.effects(), model.circles()]
        chance = model.probability(*sorted(set(model.table()["item"]))[:2])
    return pl.concat([*tables, pl.DataFrame({"probability": [chance]})], how="diagonal_relaxed")


def _in_depth(ranker):
    user, pairs = ranker.users[0], zip(ranker.items[:8], ranker.items[-8:], strict=True)
    tables = [ranker.recommend([user], "all", goal=goal, include_rated=True) for goal in ranker.method.goals]
    if ranker.items.dtype != pl.String:
        tables.append(ranker.recommend_new(pr.read(NEW_CHOOSER)))
    chances = [ranker.compare(a, b, user=user).probability for a, b in pairs]
    return [*tables, pl.DataFrame({"probability": chances})]


def write(fits, folder):
    folder.mkdir(exist_ok=True)
    for name, (method, evidence) in fits.items():
        model = method.fit(evidence)
        pr.save(model, folder / f"{name}.prefrank")
        output(model).write_csv(folder / f"{name}.csv")
        if isinstance(model, pr.Leaderboard) and hasattr(model, "predict"):
            later_output(model).write_csv(folder / f"{name}.later.csv")


if __name__ == "__main__":
    # The large models are kept from the release that first wrote them.
    write(small_fits() | (later_fits() if hasattr(pr, "Dynamic") else large_fits()), Path(sys.argv[1]))
