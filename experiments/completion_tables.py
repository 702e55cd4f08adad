"""Tables 1, 2 and 3 of "Nonparametric Preference Completion": ours beside the printed figures.

python -m experiments.completion_tables [--methods MR LA] [--tables 1 3] [--splits 2] [--netflix FOLDER]
"""

import argparse
import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import prefrank as pr
from experiments.completion_protocol import (
    MOVIELENS_MINIMUM,
    NETFLIX_MINIMUM,
    Split,
    metrics_of_scores,
    paper_metrics,
    paper_split,
    quantized,
    read_movielens,
    read_netflix,
    rescaled,
    scores_of,
)
from prefrank.core.messages import silenced
from prefrank.evaluation.lineup import changed_settings
from prefrank.personal.methods.neighbours import FittedRatings

# Tau, rho, NDCG@5 and precision@5, as Katz-Samuels and Scott print them.
PRINTED = {
    ("MovieLens", 1): {
        "MRW": (0.3933, 0.5009, 0.7769, 0.6083),
        "MR": (0.3924, 0.4999, 0.7735, 0.6021),
        "LA": (0.3993, 0.5075, 0.7767, 0.6071),
        "AltSVM": (0.4099, 0.5219, 0.8002, 0.6417),
        "RMC": (0.4041, 0.5139, 0.8068, 0.6485),
    },
    ("MovieLens", 2): {
        "MRW": (0.3347, 0.4090, 0.8903, 0.8810),
        "MR": (0.3343, 0.4085, 0.8879, 0.8792),
        "LA": (0.3395, 0.4149, 0.8908, 0.8845),
        "AltSVM": (0.3451, 0.4217, 0.9070, 0.8982),
        "RMC": (0.3504, 0.4281, 0.9140, 0.9051),
    },
    ("MovieLens", 3): {"LA": (0.2404, 0.3092, 0.6543, 0.4435)},
    ("Netflix", 1): {
        "MRW": (0.3156, 0.4012, 0.7104, 0.4492),
        "MR": (0.3105, 0.3963, 0.7063, 0.4457),
        "LA": (0.3271, 0.4153, 0.7136, 0.4570),
        "AltSVM": (0.3271, 0.4173, 0.7022, 0.4365),
        "RMC": (0.3288, 0.4178, 0.7204, 0.4581),
    },
    ("Netflix", 2): {
        "MRW": (0.2736, 0.3327, 0.8063, 0.7849),
        "MR": (0.2677, 0.3255, 0.7980, 0.7764),
        "LA": (0.2786, 0.3387, 0.8024, 0.7843),
        "AltSVM": (0.2743, 0.3335, 0.7949, 0.7768),
        "RMC": (0.2856, 0.3473, 0.8052, 0.7861),
    },
    ("Netflix", 3): {"LA": (0.1798, 0.2300, 0.5962, 0.3322)},
}
NAMES = ("MRW", "MR", "LA", "AltSVM", "RMC", "eigenrank", "item-mean", "ordinal-factors")


@dataclass(frozen=True)
class Outcome:
    """One row of one table on one split. ``seconds`` covers the chosen settings' fit and test ranking."""

    table: int
    row: str
    method: object
    metrics: dict[str, float]
    seconds: float
    same_as_table_1: bool | None = None


def grid(name: str, dataset: str) -> list:
    """The settings that are tried. Multi-Rank's span the values that the paper says it usually chose."""
    if name in ("MR", "MRW"):
        overlap = 5 if (dataset, name) == ("Netflix", "MR") else 10
        sizes = (10, 15, 22) if dataset == "MovieLens" else (15, 22, 30)
        return [pr.MultiRank(neighbors=k, min_overlap=overlap, weighted=name == "MRW") for k in sizes]
    return {
        "LA": [pr.BlindRegression(decay=decay, min_overlap=2) for decay in (1.5, 3, 5)],
        "AltSVM": [pr.AltSVM(penalty=penalty) for penalty in (0.15, 0.22, 0.3)],
        "RMC": [pr.Retargeted(penalty=penalty) for penalty in (0.6, 0.7, 0.8)],
        "eigenrank": [pr.EigenRank()],
        "item-mean": [pr.ItemMean()],
        "ordinal-factors": [pr.OrdinalFactors()],
    }[name]


def tuned_and_tested(methods: list, split: Split) -> tuple[object, np.ndarray, float]:
    """Choose by tau on the validation part. Return the choice, its test scores and their cost."""
    fits = []
    for method in methods:
        start = time.perf_counter()
        fits.append((method.fit(split.train), time.perf_counter() - start))
    if len(fits) > 1:
        fits.sort(key=lambda fit: -paper_metrics(fit[0], split.validation)["tau"])
    (ranker, seconds), start = fits[0], time.perf_counter()
    scores = scores_of(ranker, split.test)
    return ranker.method, scores, seconds + time.perf_counter() - start


def outcomes(name: str, dataset: str, split: Split, seed: int, tables: list[int]) -> Iterator[Outcome]:
    """Run one method on one split. Table 3 starts from Table 1's settings, so it needs that table too."""

    def run(table: int, row: str, methods: list, data: Split, plain: np.ndarray | None = None):
        method, scores, seconds = tuned_and_tested(methods, data)
        same = None if plain is None else bool(np.array_equal(scores, plain))
        return Outcome(table, row, method, metrics_of_scores(data.test, scores, seed), seconds, same), scores

    if 2 in tables:
        yield run(2, name, grid(name, dataset), quantized(split))[0]
    if 1 in tables or 3 in tables:
        first, plain = run(1, name, grid(name, dataset), split)
        yield first
    if 3 in tables:
        mixed, method = rescaled(split, seed), first.method
        if name == "LA":
            # Our decay adapts to the spread of the ratings. Undoing that keeps λ itself as it was.
            growth = (FittedRatings(mixed.train).unit / FittedRatings(split.train).unit) ** 2
            retuned = [replace(method, decay=decay) for decay in (0.2, 0.6, 1.8)]
            yield run(3, "LA, tuned again", retuned, mixed, plain)[0]
            method = replace(method, decay=round(method.decay * growth, 1))
        yield run(3, name, [method], mixed, plain)[0]


def markdown(dataset: str, table: int, found: list[Outcome]) -> str:
    """Lay out one table. A cell is our mean, our standard deviation, and the printed figure."""
    last = "same scores as Table 1" if table == 3 else "usual settings"
    lines = [f"| {dataset}, Table {table} | tau | rho | NDCG@5 | precision@5 | {last} |", "|---" * 6 + "|"]
    for row in dict.fromkeys(outcome.row for outcome in found if outcome.table == table):
        own = [outcome for outcome in found if (outcome.table, outcome.row) == (table, row)]
        values = np.array([list(outcome.metrics.values()) for outcome in own])
        cells = [f"{x.mean():.4f}" + (f" ({x.std(ddof=1):.4f})" if len(x) > 1 else "") for x in values.T]
        for column, printed in enumerate(PRINTED[dataset, table].get(row, ())):
            cells[column] += f" / {printed:.4f}"
        if table == 3:
            remark = "yes" if all(outcome.same_as_table_1 for outcome in own) else "no"
        else:
            usual = Counter(outcome.method for outcome in own).most_common(1)[0][0]
            remark = ", ".join(f"{key}={value}" for key, value in changed_settings(usual).items()).lower()
        lines.append(f"| {row} | {' | '.join(cells)} | {remark or 'defaults'} |")
    return "\n".join(lines)


def report(
    ratings, dataset: str, minimum: tuple[int, int, int], names, tables: list[int], splits: int
) -> str:
    """Run everything that is asked for, and return the tables and the times."""
    found, spent = [], defaultdict(float)
    for seed in range(splits):
        split = paper_split(ratings, seed, minimum)
        if not len(split.train):
            raise pr.PrefrankError(f"No user has the {minimum} ratings that the protocol needs in its parts.")
        for name in names:
            start = time.process_time()
            with silenced():
                found += outcomes(name, dataset, split, seed, tables)
            spent[name] += time.process_time() - start
            print(f"split {seed + 1} of {splits}, {len(split.train.users)} users: {name}", file=sys.stderr)
    times = ["| method | slowest fit and test ranking, s | all its work, CPU s |", "|---|---|---|"]
    for name in names:
        slowest = max(outcome.seconds for outcome in found if outcome.row == name)
        times.append(f"| {name} | {slowest:.1f} | {spent[name]:.0f} |")
    key = "A cell is our mean (our standard deviation) / the printed figure."
    return "\n\n".join([key, *(markdown(dataset, table, found) for table in tables), "\n".join(times)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--tables", nargs="+", type=int, choices=(1, 2, 3), default=[1, 2, 3])
    parser.add_argument("--splits", type=int, choices=range(1, 6), default=5)
    parser.add_argument("--netflix", type=Path, help="the Prize's folder, to run on in place of MovieLens")
    options = parser.parse_args()
    movielens = Path(os.environ.get("PREFRANK_DATA", ".")) / "ml-1m" / "ratings.dat"
    if not options.netflix and not movielens.is_file():
        parser.error(f"There is no {movielens}. Set PREFRANK_DATA to the folder that holds ml-1m.")
    try:
        if options.netflix:
            source = read_netflix(options.netflix), "Netflix", NETFLIX_MINIMUM
        else:
            source = read_movielens(movielens), "MovieLens", MOVIELENS_MINIMUM
        print(report(*source, options.methods, options.tables, options.splits))
    except pr.PrefrankError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
