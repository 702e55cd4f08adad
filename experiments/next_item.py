"""What comes next for a user: choosing the constants on validation data, and measuring on test data.

Usage: python -m experiments.next_item test [TASK...]
       python -m experiments.next_item baselines [ease] [TASK...]
       python -m experiments.next_item tune [CONSTANT=VALUE[&CONSTANT=VALUE...]]... [TASK...]
       python -m experiments.next_item ablate [TASK...]
       python -m experiments.next_item shortlist [TASK...]
       python -m experiments.next_item cold [validation]
       python -m experiments.next_item newcomers

``tune``, ``ablate`` and ``shortlist`` never read a test part. ``tune`` fits again with each change to the
constants, and ``ablate`` learns the weights again without each group of terms.
"""

import sys
from ast import literal_eval
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import polars as pl

import prefrank as pr
from benchmarks.harness import data_folder, print_table
from experiments.completion_protocol import metrics_of_scores
from experiments.next_item_tasks import TASKS, TOP
from prefrank.core.messages import silenced
from prefrank.numerics.threads import computing
from prefrank.personal.methods.sequence import constants, fitting, learning

GROUPS = (
    "continuation",
    "successors of the latest",
    "successors of the recent",
    "neighbours",
    "strongest companion",
    "factors of the latest",
    "factors of all",
    "features",
    "cart",
    "trend",
    "own count",
    "own, ",
    "regularity",
)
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


def chosen(words, validating):
    for name in [word for word in words if word in TASKS] or [
        n for n in TASKS if validating or "earlier" not in n
    ]:
        yield name, TASKS[name](validating)


def shown(figures, less=None):
    return (
        " / ".join(f"{x:.4f}" for x in figures)
        if less is None
        else " / ".join(f"{x:+.4f}" for x in figures - less)
    )


def test(words):
    rows = ([name, task.questions, shown(task.judged(task.fitted()))] for name, task in chosen(words, False))
    print_table("Test NDCG@10", ["", "questions", "default"], rows)


def baselines(words):
    """With the word "ease", add that method, with the penalty that is best on validation data."""

    def row(name, task):
        liked = {"liked": 4.0} if isinstance(task.train, pr.Ratings) else {}
        methods = [pr.Popular(**liked), pr.Frequent()]
        if "ease" in words:
            trial, tried = TASKS[name](True), [pr.EASE(penalty=x, **liked) for x in pr.EASE.grid["penalty"]]
            methods.append(max(tried, key=lambda method: trial.judged(method.fit(trial.train))[0]))
        return [name, *(shown(task.judged(method.fit(task.train))) for method in methods)]

    rows = (row(name, task) for name, task in chosen(words, False) if task.features is None)
    print_table("Test NDCG@10", ["", "popular", "frequent", *["ease"] * ("ease" in words)], rows)


def tune(words):
    trials = [word for word in words if word not in TASKS]

    def row(name, task):
        present, changes = task.judged(task.fitted()), []
        for trial in trials:
            values = {key: literal_eval(x) for key, x in (part.split("=") for part in trial.split("&"))}
            with patch.multiple(constants, **values):
                changes.append(shown(task.judged(task.fitted()), present))
        return [name, shown(present), *changes]

    print_table("Validation NDCG@10", ["", "as it is", *trials], (row(*pair) for pair in chosen(words, True)))


def with_choices(ranker, change):
    """Return the ranker with a changed model of what comes next."""
    choices = getattr(ranker.scorer, "choices", ranker.scorer)
    changed = replace(choices, model=change(choices.model))
    return replace(
        ranker, scorer=changed if choices is ranker.scorer else replace(ranker.scorer, choices=changed)
    )


def ablate(words):
    def row(name, task):
        with (
            patch.object(fitting, "learnt_weights", wraps=learning.learnt_weights) as learnt,
            patch.object(learning, "posterior_mode", wraps=learning.posterior_mode) as solved,
        ):
            ranker = task.fitted()
        names, present, changes = learnt.call_args.args[0].names, task.judged(ranker), []
        problems = [call.args for call in solved.call_args_list]
        modes = [learning.posterior_mode(*problem) for problem in problems]
        for group in GROUPS:
            keep = np.array([group not in term for term in names])
            if not any(lists.terms[:, ~keep].any() for lists, _, _ in problems):
                changes.append("")
                continue
            # What the fit adds to the modes, such as the trend's bonus, stays for the terms that are kept.
            shifts = [
                learning.posterior_mode(lists._replace(terms=lists.terms * keep), centre * keep, precision)
                - mode
                for (lists, centre, precision), mode in zip(problems, modes, strict=True)
            ]
            shift = np.array([shifts[0], shifts[-1]]) * ["against" not in term for term in names]

            def without(model, shift=shift, keep=keep):
                return replace(model, weights=(model.weights + shift) * keep)

            changes.append(shown(task.judged(with_choices(ranker, without)), present))
        return [name, shown(present), *changes]

    print_table(
        "Validation NDCG@10 without", ["", "all", *GROUPS], (row(*pair) for pair in chosen(words, True))
    )


def shortlist(words):
    """Compare the top tens of 1,000 users with those that scoring every item gives."""

    def row(name, task):
        ranker = task.fitted()
        users = ranker.users.sample(min(1000, len(ranker.users)), seed=0)
        lists = ranker.recommend(users, goal="next")
        with patch.object(constants, "SHORTLIST", len(ranker.items)):
            exact = ranker.recommend(users, goal="next")
        missed = exact.join(lists, on=["user", "item"], how="anti")
        return [name, f"{missed['user'].n_unique() / len(users):.1%}", f"{len(missed) / len(exact):.2%}"]

    print_table(
        "The shortlist", ["", "lists that differ", "items missed"], (row(*x) for x in chosen(words, True))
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


if __name__ == "__main__":
    steps = test, baselines, tune, ablate, shortlist, cold, newcomers
    with silenced(), computing(1):
        {step.__name__: step for step in steps}[sys.argv[1]](sys.argv[2:])
