"""What a machine's verdicts add to a sample of people's votes, against the board of all the people's votes.

Usage: python -m experiments.proxies [--repeats 20] [--votes 300 1000]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import polars as pl

import prefrank as pr
from prefrank.core.messages import silenced


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--votes", type=int, nargs="*", default=[300, 1000])
    options = parser.parse_args()
    frame = pl.read_csv(Path(os.environ.get("PREFRANK_DATA", "data")) / "arena-judged/votes.csv.gz")

    def votes(judge):
        return frame.select(a="model_a", b="model_b", outcome=judge)

    truth = pr.BradleyTerry().fit(votes("people")).table().select("item", truth="score")
    proxies = {"none": None} | {judge: pr.BradleyTerry().fit(votes(judge)) for judge in ("gpt-4", "gpt-3.5")}
    random = np.random.default_rng(0)
    names = dict(zip(truth["item"], random.permutation(truth["item"].to_numpy()), strict=True))
    proxies["gpt-4, names shuffled"] = pr.BradleyTerry().fit(
        votes("gpt-4").with_columns(pl.col("a", "b").replace(names))
    )
    print("| people's votes | proxy | root mean square error | coverage | stated worth |")
    for count in options.votes:
        for name, proxy in proxies.items():
            found = []
            for seed in range(options.repeats):
                board = pr.BradleyTerry().fit(votes("people").sample(count, seed=seed), proxy=proxy)
                measures = (
                    board.table()
                    .join(truth, on="item")
                    .select(
                        error=((pl.col("score") - pl.col("truth")) ** 2).mean(),
                        covered=pl.col("truth").is_between("low", "high").mean(),
                    )
                )
                found.append([*measures.row(0), board.proxy.worth if board.proxy else 0])
            error, covered, worth = np.mean(found, axis=0)
            print(f"| {count:,} | {name} | {error**0.5:.3f} | {covered:.0%} | {worth:,.0f} |", flush=True)


if __name__ == "__main__":
    with silenced():
        main()
