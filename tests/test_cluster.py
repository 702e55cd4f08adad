import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import prefrank as pr
from experiments.simulated.events import simulate_events
from experiments.simulated.shop import simulate_shop
from prefrank.cli import main
from prefrank.cluster import ranking, splitting, users
from prefrank.cluster.tasks import Tasks
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.holding import Cohort
from prefrank.reading import Reader


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local) as connection:
        yield connection


@pytest.fixture(scope="module")
def ratings():
    return simulate_shop(users=1200, items=1000, ratings=100_000)


@pytest.fixture(scope="module")
def ranker(ratings):
    return pr.MultiRank(weighted=True, undecided="coin").fit(ratings)


@pytest.fixture(scope="module")
def local(ranker):
    return ranker.recommend()


def parts_in(folder):
    return sorted(folder.glob("*.parquet"))


def holds(folder, expected):
    assert_frame_equal(pl.read_parquet(parts_in(folder)), expected, check_exact=True)


@pytest.mark.may_warn("does not mention", "Too little links")
def test_the_default_method_gives_the_local_result(client, ratings, tmp_path):
    ranker = pr.OrdinalFactors(sweeps=6).fit(ratings)
    request = {"top": 3, "goal": "next", "candidates": ["i0001", "i0002", "i0500", "unseen"]}
    labels = pl.DataFrame({"item": ["i0001"], "label": ["first"]})
    parts = pr.recommend_on_cluster(ranker, client, tmp_path, labels=labels, **request)
    assert parts == parts_in(tmp_path)
    holds(tmp_path, ranker.recommend(**request).join(labels, on="item", how="left", maintain_order="left"))


@pytest.mark.may_warn("Too little links")
def test_a_worker_killed_midway_changes_nothing(client, ranker, local, tmp_path, monkeypatch):
    victim, write, written = next(iter(client.run(os.getpid).values())), ranking.whole_file, []

    def write_and_kill(path):
        written.append(path)
        if len(written) == 4:
            os.kill(victim, signal.SIGKILL)
        return write(path)

    monkeypatch.setattr(ranking, "whole_file", write_and_kill)
    pr.recommend_on_cluster(ranker, client, tmp_path)
    holds(tmp_path, local)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_a_killed_client_is_run_again_and_skips_the_finished_parts(client, ranker, local, tmp_path):
    model, folder = tmp_path / "model.prefrank", tmp_path / "parts"
    pr.save(ranker, model)
    command = [sys.executable, "-m", "prefrank", "recommend", model]
    command += ["--scheduler", client.scheduler.address, "-o", f"{folder}/"]
    with subprocess.Popen(command) as first_run:
        while not parts_in(folder) and first_run.poll() is None:
            time.sleep(0.002)
        first_run.kill()
    finished = {part: part.stat().st_mtime_ns for part in parts_in(folder)}
    subprocess.run(command, check=True, timeout=120)
    assert 0 < len(finished) < len(parts_in(folder))
    assert finished == {part: part.stat().st_mtime_ns for part in finished}
    holds(folder, local)


def test_a_folder_made_from_anything_else_is_refused_and_left_alone(client, ratings, tmp_path):
    ranker, users = pr.ItemMean().fit(ratings), ["u0001", "u0002"]
    pr.recommend_on_cluster(ranker, client, tmp_path / "parts", users)
    with pytest.raises(pr.PrefrankError, match="other options"):
        pr.recommend_on_cluster(ranker, client, tmp_path / "parts", users, top=3)
    with pytest.raises(pr.PrefrankError, match="another model"):
        pr.recommend_on_cluster(pr.ItemMean(damping=1).fit(ratings), client, tmp_path / "parts", users)
    with pytest.raises(pr.PrefrankError, match="other files"):
        pr.recommend_on_cluster(ranker, client, tmp_path, users)
    holds(tmp_path / "parts", ranker.recommend(users))


@pytest.mark.may_warn("Too little links")
def test_a_missing_extra_is_a_message_with_the_command_that_installs_it(ranker, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(pr.PrefrankError, match=r'pip install "prefrank\[cluster\]"'):
        pr.recommend_on_cluster(ranker, None, tmp_path)


QUICK = pr.OrdinalFactors(sweeps=10, factors=6)


def write_files(frame, folder, count):
    folder.mkdir()
    for number in range(count):
        frame.gather_every(count, number).write_parquet(folder / f"{number}.parquet")
    return folder


@pytest.fixture(scope="module")
def tables(ratings):
    rng = np.random.default_rng(0)
    frame = ratings.table().with_columns(
        time=pl.Series(rng.integers(18_000, 19_000, len(ratings))).cast(pl.Date),
        rating=pl.when(user="u0007").then(3).otherwise("rating"),
    )
    held = rng.random(len(frame)) < 0.3
    return frame.filter(~held), frame.filter(held)


@pytest.fixture(scope="module")
def folder(tables, tmp_path_factory):
    folder = write_files(tables[0], tmp_path_factory.mktemp("fit") / "ratings", 3)
    tables[0].clear().write_parquet(folder / "empty.parquet")
    return folder


@pytest.fixture(scope="module")
def fit(client, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(splitting, "_MIN_IN_A_PART", 15_000)
        yield pr.fit_on_cluster(folder, client, QUICK)


@pytest.fixture(scope="module")
def saved(fit, folder):
    fit.save(folder.parent / "model.prefrank")
    return pr.load(folder.parent / "model.prefrank")


def accuracy(ranker, test):
    table = ranker.recommend(top="all", candidates=test).join(test, on=["user", "item"])
    pairs = table.join(table, on="user").filter(pl.col("rating") > pl.col("rating_right"))
    return (pairs["rank"] < pairs["rank_right"]).mean()


@pytest.mark.may_warn("does not mention", "already knows")
def test_a_fit_on_the_cluster_is_saved_as_a_whole_model_like_the_local_one(saved, tables):
    train, test = tables
    local = QUICK.fit(train)
    # The two are different runs of a very short chain.
    assert accuracy(saved, test) == pytest.approx(accuracy(local, test), abs=0.01)
    assert accuracy(saved, test) > accuracy(pr.ItemMean().fit(train), test) + 0.02
    assert saved.history.evidence.table().equals(local.history.evidence.table())
    assert np.array_equal(saved.history.evidence.time, local.history.evidence.time)
    for name in ("starts", "item", "value"):
        assert np.array_equal(getattr(saved.scorer, name), getattr(local.scorer, name))
    for name in ("merit", "popularity"):
        assert getattr(saved.history.crowd, name) == pytest.approx(
            getattr(local.history.crowd, name), abs=1e-9
        )
    ours, theirs = (each.scorer.histories @ each.scorer.pattern.outputs.T for each in (saved, local))
    assert np.abs(ours - theirs).max() < 1e-3 * theirs.max()
    assert saved.recommend_new(train.filter(user="u1100")).equals(saved.recommend(["u1100"]))


def test_the_parts_rank_as_the_saved_model_does(fit, saved, tables, tmp_path):
    fit.recommend(tmp_path / "all")
    holds(tmp_path / "all", saved.recommend())
    request = {"users": ["u0001", "u1200", "stranger"], "unknown": "popular", "why": True}
    fit.recommend(tmp_path / "some", **request)
    holds(tmp_path / "some", saved.recommend(**request))
    lists = tables[0].filter(pl.col("user").is_in(["u0002", "u0900"])).select("user", "item")
    fit.recommend(tmp_path / "lists", top="all", candidates=lists, include_rated=True)
    holds(tmp_path / "lists", saved.recommend(top="all", candidates=lists, include_rated=True))
    with pytest.raises(pr.PrefrankError, match='no user "stranger"'):
        fit.recommend(tmp_path / "none", ["u0001", "stranger"])


def test_other_files_and_a_worker_killed_midway_give_the_same_fit(
    client, saved, tables, tmp_path, monkeypatch
):
    victim, move, sweeps = next(iter(client.run(os.getpid).values())), users.ClusterUsers.move, []

    def kill_and_move(*arguments):
        sweeps.append(len(sweeps))
        if len(sweeps) == 6:
            os.kill(victim, signal.SIGKILL)
        return move(*arguments)

    monkeypatch.setattr(users.ClusterUsers, "move", kill_and_move)
    folder = write_files(tables[0].sample(fraction=1, shuffle=True, seed=0), tmp_path / "ratings", 2)
    pr.fit_on_cluster(folder, client.scheduler.address, QUICK).recommend(tmp_path / "lists")
    holds(tmp_path / "lists", saved.recommend())
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def test_the_commands_fit_on_the_cluster(client, folder, saved, tmp_path):
    options = folder, "--scheduler", client.scheduler.address, "--set", "sweeps=10", "--set", "factors=6"
    run("fit", *options, "-o", tmp_path / "model.prefrank")
    assert pr.load(tmp_path / "model.prefrank").recommend().equals(saved.recommend())
    assert os.name == "nt" or (tmp_path / "model.prefrank").stat().st_mode & 0o777 == 0o600
    run("recommend", *options, "--top", 3, "-o", tmp_path / "lists")
    holds(tmp_path / "lists", saved.recommend(top=3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["fit", "--method", "multirank"], "not multirank"),
        (["fit", "--where", "item=i0001"], "does not take --where"),
        (["fit", "--item-features", "items.csv"], "does not take --item-features"),
        (["fit", "--set", "fit_next=true"], "goal next"),
        (["fit", "--duplicates", "mean"], "cannot average"),
        (["recommend", "--goal", "next"], "does not take --goal next"),
    ],
)
def test_what_a_cluster_fit_does_not_take_is_named(client, folder, tmp_path, capsys, options, message):
    assert run(*options, folder, "--scheduler", client.scheduler.address, "-o", tmp_path / "out") == 2
    assert message in capsys.readouterr().err


def test_files_that_a_cluster_fit_cannot_use_are_named(client, folder, tables, tmp_path):
    rows = tables[0].head(50)
    with pytest.raises(pr.PrefrankError, match="parquet is not one"):
        pr.fit_on_cluster(folder / "0.parquet", client)
    with pytest.raises(pr.PrefrankError, match="holds events"):
        pr.fit_on_cluster(write_files(rows.drop("rating"), tmp_path / "events", 1), client, QUICK)
    mixed = write_files(rows, tmp_path / "mixed", 1)
    rows.with_columns(user=pl.int_range(50) // 5).write_parquet(mixed / "1.parquet")
    with pytest.raises(pr.PrefrankError, match="in one type"):
        pr.fit_on_cluster(mixed, client)


@pytest.mark.parametrize("rule", [None, "first", "last"])
def test_rows_that_two_files_repeat_are_settled_as_by_the_reader(client, tables, tmp_path, rule):
    rows = tables[0].head(200).drop("time")
    folder = write_files(rows, tmp_path / "ratings", 1)
    rows.head(60).with_columns(pl.col("rating").clip(2, 4)).write_parquet(folder / "1.parquet")
    arguments = Tasks(client), splitting.parquet_files(folder), Reader(duplicates=rule)
    if rule is None:
        with pytest.raises(pr.PrefrankError, match="In two files"):
            splitting.split_by_user(*arguments)
    else:
        (part,) = client.gather(splitting.split_by_user(*arguments).parts)
        assert part.rows.table().equals(pr.read(folder, duplicates=rule).table())


def shop_log():
    """Events with types and counts, whose baskets are each user's fortnights."""
    frame, rng = (
        simulate_events(users=400, items=96, length=10, repeats=0.2).events.table(),
        np.random.default_rng(0),
    )
    return frame.with_columns(
        time=pl.col("time").dt.truncate("14d"),
        weight=rng.integers(1, 4, len(frame)),
        event=rng.choice(["view", "cart", "purchase", "dislike"], len(frame), p=[0.5, 0.25, 0.2, 0.05]),
    ).with_columns(basket=pl.format("{} {}", "user", "time"))


def test_a_fit_of_events_is_the_local_one_though_a_worker_is_killed(client, tmp_path, monkeypatch):
    frame, victim = shop_log(), next(iter(client.run(os.getpid).values()))
    monkeypatch.setattr(splitting, "_MIN_IN_A_PART", 800)
    monkeypatch.setattr(constants, "SAMPLED_ROWS", 3000)
    local, learn = pr.Sequence().fit(frame, target_event="cart"), Cohort.next_queries

    def kill_and_learn(*arguments):
        os.kill(victim, signal.SIGKILL)
        return learn(*arguments)

    monkeypatch.setattr(Cohort, "next_queries", kill_and_learn)
    options = write_files(frame, tmp_path / "events", 3), "--scheduler", client.scheduler.address
    run("fit", *options, "--target-event", "cart", "-o", tmp_path / "model.prefrank")
    saved = pr.load(tmp_path / "model.prefrank")
    assert_frame_equal(saved.history.evidence.table(), local.history.evidence.table())
    assert_frame_equal(saved.recommend(), local.recommend(), check_exact=True)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    monkeypatch.setattr(Cohort, "next_queries", learn)
    run("recommend", *options, "--target-event", "cart", "--goal", "next", "-o", tmp_path / "lists")
    holds(tmp_path / "lists", local.recommend())
