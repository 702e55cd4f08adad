import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import prefrank as pr
from prefrank import cluster
from prefrank.simulate.shop import simulate_shop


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
    victim, write, written = next(iter(client.run(os.getpid).values())), cluster.whole_file, []

    def write_and_kill(path):
        written.append(path)
        if len(written) == 4:
            os.kill(victim, signal.SIGKILL)
        return write(path)

    monkeypatch.setattr(cluster, "whole_file", write_and_kill)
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
