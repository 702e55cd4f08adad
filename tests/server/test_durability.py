"""An acknowledged vote is never lost, and never counted twice."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import prefrank as pr
from tests.server.launching import until

SHARES = {"a": 1.0, "b": 0.0, "tie": 0.5}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's view of another process")


def votes_in(path):
    table = pr.read(path).table()
    return Counter({row[:4]: row[4] for row in table.select("user", "a", "b", "outcome", "weight").rows()})


def test_fifty_judges_and_twenty_kills(study, launch, tmp_path):
    names = [f"j{at}" for at in range(50)]
    site = study(60, f"--judges {','.join(names)} --rate 0")
    acknowledged, undone, interrupted, done = [], [], [], threading.Event()

    def judge(name):
        client, dice = site[name], random.Random(name)

        def persistently(send, *arguments):
            while True:
                try:
                    return send(*arguments)
                except httpx.TransportError as error:
                    interrupted.append(error)
                    time.sleep(0.1)

        while not done.is_set():
            pair, outcome = persistently(client.pair), dice.choice(list(SHARES))
            persistently(client.vote, pair, outcome).raise_for_status()
            if dice.random() < 0.1:
                persistently(client.delete, f"/api/votes/{pair['pair']}").raise_for_status()
                undone.append(persistently(client.vote, pair, outcome).status_code)
            else:
                acknowledged.append((name, pair["a"], pair["b"], SHARES[outcome]))

    running, dice = site, random.Random(0)
    with ThreadPoolExecutor(50) as pool:
        judges = [pool.submit(judge, name) for name in names]
        try:
            for _ in range(20):
                enough = len(acknowledged) + dice.randrange(5, 50)
                until(lambda: len(acknowledged) >= enough or any(x.done() for x in judges))  # noqa: B023
                running.kill()
                running = launch(f"collect study.db --rate 0 --port {httpx.URL(site.address).port}")
                assert running.links == site.links
        finally:
            done.set()
    assert [each.exception() for each in judges] == [None] * 50
    assert any(not isinstance(error, httpx.ConnectError) for error in interrupted)
    assert set(undone) == {409}
    running.kill()
    assert votes_in(tmp_path / "study.db") == Counter(acknowledged)
    assert len({(name, frozenset(pair)) for name, *pair, _ in acknowledged}) == len(acknowledged)


@on_linux
@pytest.mark.parametrize("has_a_log", [True, False])
def test_a_full_disk_is_an_error_that_the_judge_sees(study, tmp_path, has_a_log):
    import resource

    site = study(30)
    ann = site["ann"]
    saved, pair = len(ann.judge_all(5)), ann.pair()
    limits = resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE)
    # No page of the study can now be written.
    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, (2_000 * has_a_log, limits[1]))
    for refused in (ann.vote(pair), site["bo"].get("/api/pair")):
        assert refused.status_code == 507
        assert "Not saved: the study's disk is full" in refused.json()["detail"]
    assert ann.pair() == pair
    assert votes_in(tmp_path / "study.db").total() == saved
    assert ("not being saved" in site.err) == has_a_log

    resource.prlimit(site.process.pid, resource.RLIMIT_FSIZE, limits)
    assert ann.vote(pair).status_code == 200
    assert len(site["bo"].judge_all(2)) == 2
    site.kill()
    assert votes_in(tmp_path / "study.db").total() == saved + 3


def test_a_copy_of_the_one_file_has_the_votes_and_a_moved_file_takes_no_more(study, tmp_path):
    ann, path = study()["ann"], tmp_path / "study.db"
    ann.judge_all(4)

    def copied_votes():
        try:
            return votes_in(shutil.copy(path, tmp_path / f"{time.time_ns()}.db")).total()
        except pr.PrefrankError:
            return 0

    until(lambda: copied_votes() == 4)
    pair = ann.pair()
    path.rename(tmp_path / "elsewhere.db")
    assert ann.vote(pair).status_code == 503


@pytest.mark.parametrize(
    ("stop", "is_reading"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGINT, True)]
)
def test_the_one_file_is_whole_after_a_stop_or_the_stop_says_why_not(study, tmp_path, stop, is_reading):
    site, path = study(), tmp_path / "study.db"
    ann = site["ann"]
    ann.judge_all(1)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN" if is_reading else "SELECT 1")
        other.execute("SELECT * FROM pairs").fetchall()
        ann.judge_all(3)
        os.kill(site.process.pid, stop)
        site.wait()
        # Closing a file in this process would drop the other connection's locks.
        subprocess.run(["cp", path, tmp_path / "copy.db"], check=True)
    assert ("keep the two files together" in site.err) == is_reading
    assert votes_in(path if is_reading else tmp_path / "copy.db").total() == 4
    assert not list(tmp_path.glob("*.lock"))


def test_a_second_site_on_a_running_study_is_refused(study, run, tmp_path):
    site = study()
    (tmp_path / "link.db").symlink_to("study.db")
    for line in ("study.db --items essays --port 0", f"link.db --port {httpx.URL(site.address).port}"):
        second = run(f"collect {line}")
        assert (second.status, second.out) == (2, "")
        assert "already running" in second.err
    assert len(site["ann"].judge_all()) == 15


@on_linux
def test_voting_outlives_the_analyst_and_the_analyst_does_not_outlive_the_site(study):
    site = study()

    def analyst():
        tasks = Path(f"/proc/{site.process.pid}/task")
        return next(
            (int(pid) for task in tasks.iterdir() for pid in (task / "children").read_text().split()), 0
        )

    def is_running(pid):
        try:
            return " Z " not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    os.kill(until(analyst), signal.SIGKILL)
    until(lambda: "A refit failed" in site.err)
    assert len(site["ann"].judge_all()) == 15
    assert len(site["organiser"].get("/api/votes.csv").text.splitlines()) == 16
    second = until(analyst)
    site.kill()
    until(lambda: not is_running(second))
