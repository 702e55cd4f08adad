"""The mixed logit on surveys: held-out picks, a check against MCMC, its intervals, and its settings.

Usage: python -m experiments.surveys [held-out] [mcmc] [coverage] [settings] [comments]
All but "coverage" read the folder surveys/ of PREFRANK_DATA. "settings" and "mcmc" take ten minutes each.
"""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import prefrank as pr
from experiments.hierarchical_bayes import chances, posterior_draws
from experiments.simulated.surveys import simulate_best_worst, simulate_conjoint
from prefrank.core.messages import silenced
from prefrank.evaluation.task_holdout import Counts, TaskHoldout
from prefrank.personal.methods.mixed_logit import fit, method
from prefrank.personal.utilities import chances_of_picks

SUPPLIER = ["pf", "cl", "loc", "wk", "tod", "seas"]
APPLICANT = ["Gender", "Education", "LanguageSkills", "CountryOfOrigin", "Job", "JobExperience", "JobPlans"]
APPLICANT += ["ReasonForApplication", "PriorEntry"]
SIMULATED = {
    "conjoint, 300 people, 12 tasks": simulate_conjoint,
    "30 people": partial(simulate_conjoint, users=30),
    "5 tasks of 2 options": partial(simulate_conjoint, tasks=5, options=2),
    "17 weights": partial(simulate_conjoint, levels=(3, 4, 5, 5, 4)),
    "tastes in three segments": partial(simulate_conjoint, tastes="segments"),
    "tastes with heavy tails": partial(simulate_conjoint, tastes="heavy"),
    "tastes 0.3 times as spread": partial(simulate_conjoint, spread=0.3),
    "tastes 2 times as spread": partial(simulate_conjoint, spread=2),
    "tastes 3 times as spread": partial(simulate_conjoint, spread=3),
    "best-worst, 300 people, 10 tasks": simulate_best_worst,
    "4 tasks among 20 items": partial(simulate_best_worst, tasks=4, items=20),
}


def table(name):
    return pl.read_csv(Path(os.environ["PREFRANK_DATA"], "surveys", name), infer_schema_length=None)


def electricity():
    """Return a row for each option, with each respondent's tasks numbered from 1."""
    wide = table("electricity.csv").with_columns(task=pl.int_range(pl.len()).over("id") + 1)
    return pl.concat(
        wide.select("task", user="id", chosen=pl.col("choice") == at, **{x: f"{x}{at}" for x in SUPPLIER})
        for at in range(1, 5)
    )


def surveys():
    """Return each survey as ``user, task, chosen`` with its options, and the names of its attributes."""
    cars = table("cars.csv.gz").rename({"id": "user", "obsnum": "task", "choice": "chosen"}).drop("weights")
    issues = table("best-worst-issues.csv").select(user="id", task="block", item="issue", chosen="value")
    yogurt = table("yogurt.csv").select("price", "feat", "brand", user="id", task="obsID", chosen="choice")
    roles = {"user": "CaseID", "task": "contest_no", "chosen": "ChosenImmigrant"}
    return {
        "best-worst-issues": (issues, []),
        "electricity": (electricity(), SUPPLIER),
        "yogurt": (yogurt, ["price", "feat", "brand"]),
        "cars": (cars, cars.columns[3:]),
        "immigration": (table("immigration.csv.gz").select(*APPLICANT, **roles), APPLICANT),
    }


def split(frame, attributes, is_held):
    """Return the tasks to fit and the held-out ones. The flag travels as a category, since reading sorts."""
    roles = {role: role if role in frame.columns else None for role in ("user", "task", "chosen", "item")}
    frame = frame.with_columns(part=pl.when(is_held).then(pl.lit("test")).otherwise(pl.lit("fit")))
    read = pr.read(frame, columns=roles, covariates=attributes, by="part")
    choices = replace(read, categories=None, category=None)
    return choices.subset(read.category == 0), choices.subset(read.category == 1)


def folds(name, frame):
    """Return the tests: some blocks in turn, or else the last of each respondent's tasks."""
    task = pl.col("task")
    if name == "best-worst-issues":
        return [task.is_between(first, first + 2) for first in (1, 4, 7, 11)]
    if name == "electricity":
        return [task >= 10]
    return [task.rank("dense").over("user") > 0.8 * task.n_unique().over("user")]


def log_loss(chance, test):
    return -np.log(chance[test.chosen > 0]).mean()


def held_out():
    print("| survey | mixed-logit | plackett-luce | counts |\n|---|--:|--:|--:|")
    for name, (frame, attributes) in surveys().items():
        holdouts = [TaskHoldout(*split(frame, attributes, fold)) for fold in folds(name, frame)]
        cells = []
        for contender in (pr.MixedLogit(), pr.PlackettLuce(), Counts()):
            means = pl.DataFrame([holdout.measure(contender).values for holdout in holdouts]).mean()
            cells.append(f"{means['hits'].item():.1%}, {means['log_loss'].item():.3f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def mcmc():
    """MCMC gets the better of two priors, chosen on the test itself. The last fold is used."""
    print("| survey | log loss | MCMC's | its prior | correlation of own tastes | ratio of errors |")
    for name, (frame, attributes) in surveys().items():
        train, test = split(frame, attributes, folds(name, frame)[-1])
        runs = {variance: posterior_draws(train, variance=variance) for variance in (1.0, 0.1)}
        losses = {variance: log_loss(chances(draws, test), test) for variance, draws in runs.items()}
        variance = min(losses, key=losses.get)
        draws, model = runs[variance], pr.MixedLogit().fit(train)
        if train.item is not None:
            draws = np.pad(draws, ((0, 0), (0, 0), (1, 0)))
            draws -= draws.mean(axis=2, keepdims=True)
        ours, errors = (x.to_numpy().reshape(draws.shape[1:]) for x in model.utilities()["estimate", "se"])
        own = [(x - x.mean(axis=0)).ravel() for x in (ours, draws.mean(axis=0))]
        print(
            f"| {name} | {log_loss(chances_of_picks(model, test), test):.3f} | {losses[variance]:.3f} "
            f"| {variance} | {np.corrcoef(own)[0, 1]:.3f} | {np.median(errors / draws.std(axis=0)):.2f} |",
            flush=True,
        )


def coverage():
    print("| simulated survey | mean of 10 runs | worst run |\n|---|--:|--:|")
    for name, simulate in SIMULATED.items():
        covered = []
        for seed in range(10):
            choices, truth = simulate(seed=seed)
            found = pr.MixedLogit().fit(choices).utilities()
            covered.append(((found["estimate"] - truth.ravel()).abs() <= 1.96 * found["se"]).mean())
        print(f"| {name} | {np.mean(covered):.1%} | {min(covered):.1%} |", flush=True)


def settings():
    """Cross-validate the log loss in five parts, without the tasks of each survey's last test."""
    trains = []
    for name, (frame, attributes) in surveys().items():
        trains.append(split(frame, attributes, folds(name, frame)[-1])[0])

    def validated(contender, choices):
        part = np.random.default_rng(0).permutation(len(choices)) % 5
        pairs = [(choices.subset(part != at), choices.subset(part == at)) for at in range(5)]
        return np.mean([log_loss(chances_of_picks(contender.fit(rest), own), own) for rest, own in pairs])

    def show(label, **changed):
        losses = [validated(pr.MixedLogit(**changed), train) for train in trains]
        print(f"| {label} | {' | '.join(f'{x:.4f}' for x in (*losses, np.mean(losses)))} |", flush=True)

    print(f"| setting | {' | '.join(surveys())} | mean |")
    for shrinkage in (0.1, 0.5, 1.0, 2.0, 4.0):
        show(f"shrinkage={shrinkage}", shrinkage=shrinkage)
    with mock.patch.object(method, "_PAIRS_OF_DRAWS", 128):
        show("128 pairs of draws")
    with mock.patch.object(fit, "_TOLERANCE", 1e-4):
        show("a tenth of the tolerance")


def comments():
    source = Path(os.environ["PREFRANK_DATA"], "surveys", "best-worst-comments.csv.gz")
    board = pr.PlackettLuce().fit(pr.read(source, skip_bad_rows=True)).table()
    both = board.join(table("best-worst-comments-published.csv"), left_on="item", right_on="comment_id")
    rho = both.select(pl.corr("score", "offensiveness_score", method="spearman")).item()
    print(f"{len(both):,} comments: Spearman's rho with the published scores is {rho:.3f}.")


if __name__ == "__main__":
    PARTS = {part.__name__.replace("_", "-"): part for part in (held_out, coverage, settings, comments, mcmc)}
    with silenced():
        for asked in sys.argv[1:] or PARTS:
            PARTS[asked]()
