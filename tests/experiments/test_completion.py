import numpy as np
import pytest

import prefrank as pr
from experiments.completion_consistency import share_reversed
from experiments.completion_protocol import (
    NETFLIX_MINIMUM,
    paper_metrics,
    paper_split,
    read_movielens,
    read_netflix,
    rescaled,
)
from experiments.completion_tables import PRINTED, report
from tests.oracles.completion_baselines import ratings_of, star_matrix

STARS = star_matrix(50, 220, seen=np.linspace(0.3, 1, 50)[:, None])


def write_prize_files(folder, combined):
    texts = [
        f"{film + 1}:\n" + "".join(f"{u + 7},{r:.0f},2005-09-06\n" for u, r in enumerate(column) if r > 0)
        for film, column in enumerate(STARS.T)
    ]
    if combined:
        (folder / "combined_data_1.txt").write_text("".join(texts))
    for film, text in enumerate([] if combined else texts):
        (folder / f"mv_{film + 1:07}.txt").write_text(text)


def test_the_split_has_the_papers_shares_and_drops_light_users():
    split = paper_split(ratings_of(STARS), 0, NETFLIX_MINIMUM)
    assert 10 < len(split.train.users) < 45
    assert np.diff(split.train.starts).min() >= 50
    sizes = np.array([len(part) for part in vars(split).values()])
    np.testing.assert_allclose(sizes / sizes.sum(), [0.4, 0.15, 0.45], atol=0.02)
    assert len({row for part in vars(split).values() for row in part.table().rows()}) == sizes.sum()
    mixed = rescaled(split, 0).train
    assert mixed.value.max() > 80
    assert (mixed.levels == split.train.levels).all()


@pytest.mark.parametrize("combined", [False, True])
def test_netflix_keeps_the_popular_films_and_a_sample_of_their_active_raters(tmp_path, combined):
    write_prize_files(tmp_path, combined)
    ratings = read_netflix(tmp_path, films=200, users=20)
    assert (len(ratings.users), len(ratings.items)) == (20, 200)
    assert np.diff(ratings.starts).min() >= 100
    assert all(STARS[user - 7, film - 1] == rating for user, film, rating in ratings.table().rows())
    raters, kept = (STARS > 0).sum(axis=0), np.isin(np.arange(220) + 1, ratings.items.values)
    assert raters[kept].min() >= raters[~kept].max()


def test_a_small_version_of_the_three_tables(tmp_path):
    write_prize_files(tmp_path, True)
    names = ["MRW", "MR", "LA", "AltSVM", "RMC", "item-mean"]
    text = report(read_netflix(tmp_path), "Netflix", NETFLIX_MINIMUM, names, [1, 2, 3], 1)
    first, _, third = (
        {
            cells[1]: cells[2:-1]
            for cells in ([c.strip() for c in line.split("|")] for line in block.splitlines()[2:])
        }
        for block in text.split("\n\n")[1:4]
    )
    tau, mixed_tau = ({name: float(row[0].split()[0]) for name, row in t.items()} for t in (first, third))
    assert all(tau[name] > tau["item-mean"] + 0.05 for name in ("MRW", "LA", "AltSVM", "RMC"))
    assert [name for name, row in third.items() if row[-1] == "yes"] == ["MRW", "MR", "AltSVM", "RMC"]
    assert mixed_tau["LA"] < tau["LA"]
    assert first["MR"][0].endswith("/ 0.3105")


def test_retargeted_reaches_its_printed_tau_on_one_split(data):
    split = paper_split(read_movielens(data / "ml-1m" / "ratings.dat"), 0)
    tau = paper_metrics(pr.Retargeted().fit(split.train), split.test)["tau"]
    assert tau > PRINTED["MovieLens", 1]["RMC"][0] - 0.01


@pytest.mark.parametrize("levels", [None, 5])
def test_multiranks_disagreement_falls_as_the_data_grows(levels):
    small, large = (np.mean([share_reversed(size, levels, seed) for seed in range(2)]) for size in (50, 400))
    assert large < small / 2
