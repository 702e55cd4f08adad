"""The mixed logit against xlogit's on the electricity survey, and its growth with the respondents.

Usage: python benchmarks/surveys.py
Both fit tasks 1 to 9 on one thread, and predict each respondent's tasks 10 to 12. xlogit is installed into an
environment of its own.
"""

import csv
from collections import Counter

import numpy as np
from harness import data_folder, hardware, measure, print_table, python_with, serve, timed, typical

ATTRIBUTES = ["pf", "cl", "loc", "wk", "tod", "seas"]


def electricity():
    """Return the options as tasks × 4 × attributes, each task's pick and user, and whether it is held out."""
    with (data_folder() / "surveys" / "electricity.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    x = np.array([[[float(row[f"{name}{at}"]) for name in ATTRIBUTES] for at in "1234"] for row in rows])
    pick, user = (np.array([int(row[name]) for row in rows]) for name in ("choice", "id"))
    seen, is_held = Counter(), []
    for who in user:
        seen[who] += 1
        is_held.append(seen[who] >= 10)
    return x, pick - 1, user, np.array(is_held)


def scores(chance, pick):
    loss = -np.log(chance[np.arange(len(pick)), pick]).mean()
    return {"log loss": f"{loss:.3f}", "hits": f"{(chance.argmax(axis=1) == pick).mean():.1%}"}


def ours():
    import polars as pl

    import prefrank as pr

    x, pick, user, is_held = electricity()
    columns = {"user": user.repeat(4), "task": np.arange(len(x)).repeat(4), "chosen": np.eye(4)[pick].ravel()}
    frame = pl.DataFrame(columns | dict(zip(ATTRIBUTES, x.reshape(-1, len(ATTRIBUTES)).T, strict=True)))
    train, method, read = frame.filter(~is_held.repeat(4)), pr.MixedLogit(), pr.read
    with timed():
        model = method.fit(read(train, columns={x: x for x in columns}, covariates=ATTRIBUTES), threads=1)
    shares = model.predict(frame.filter(is_held.repeat(4)).drop("chosen"))["share"]
    return scores(shares.to_numpy().reshape(-1, 4), pick[is_held])


def xlogit(draws):
    """Its weights are independent normals. It fits only the population, so we condition on each person."""
    from scipy.special import log_softmax, softmax
    from xlogit import MixedLogit

    x, pick, user, is_held = electricity()
    count, model = int((~is_held).sum()), MixedLogit()
    with timed():
        model.fit(
            X=x[~is_held].reshape(-1, len(ATTRIBUTES)),
            y=np.eye(4)[pick[~is_held]].ravel(),
            varnames=ATTRIBUTES,
            alts=np.tile(np.arange(4), count),
            ids=np.arange(count).repeat(4),
            panels=user[~is_held].repeat(4),
            randvars=dict.fromkeys(ATTRIBUTES, "n"),
            n_draws=draws,
            verbose=0,
        )
    mean, spread = np.split(model.coeff_, 2)
    weights = (mean + spread * np.random.default_rng(0).normal(size=(20_000, len(mean)))).T
    chance = np.empty(x.shape[:2])
    for who in np.unique(user):
        own = user == who
        logs = log_softmax(x[own] @ weights, axis=1)
        posterior = softmax(logs[np.arange(own.sum()), pick[own]][~is_held[own]].sum(axis=0))
        chance[own] = np.exp(logs) @ posterior
    return scores(chance[is_held], pick[is_held])


def growth(users):
    import prefrank as pr
    from experiments.simulated.surveys import simulate_conjoint

    choices, method = simulate_conjoint(users=users).choices, pr.MixedLogit()
    with timed():
        method.fit(choices, threads=1)


def traced(users):
    """Return the fit's own peak memory, which the interpreter's would hide."""
    import tracemalloc

    import prefrank as pr
    from experiments.simulated.surveys import simulate_conjoint

    choices, method = simulate_conjoint(users=users).choices, pr.MixedLogit()
    tracemalloc.start()
    method.fit(choices, threads=1)
    return {"megabytes": tracemalloc.get_traced_memory()[1] / 1e6}


def main():
    print(hardware())
    peer, mine = python_with("xlogit"), typical(ours, threads=1)
    runs = {"mixed-logit, with reading": mine}
    # 1,000 draws are its default, and its own example on this survey takes 600.
    runs |= {f"xlogit, {n:,} draws": measure(xlogit, n, python=peer, threads=1) for n in (1000, 600)}
    rows = [
        (name, run.failure or f"{run.cpu:.2f}", f"{run.cpu / mine.cpu:.1f}", *run.extra.values())
        for name, run in runs.items()
    ]
    print_table("Electricity", ("fit", "CPU seconds", "against ours", "log loss", "hits"), rows)
    sizes = (1000, 10_000)
    seconds = [typical(growth, users, threads=1).cpu for users in sizes]
    memory = [measure(traced, users, threads=1).extra["megabytes"] for users in sizes]
    rows = [(f"{n:,}", f"{s:.2f}", f"{m:.0f}") for n, s, m in zip(sizes, seconds, memory, strict=True)]
    rows.append(("ratio", f"{seconds[1] / seconds[0]:.1f}", f"{memory[1] / memory[0]:.1f}"))
    print_table("Growth, with 12 tasks each", ("respondents", "CPU seconds", "MB of the fit"), rows)


if __name__ == "__main__":
    serve(globals())
    main()
