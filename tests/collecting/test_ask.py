"""A program as the judge. Every judge here is scripted."""

import os
import re
import shlex
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import prefrank as pr
from prefrank.collecting.wording import verdict_of
from tests.server.launching import until

pytestmark = pytest.mark.may_warn("no finite maximum", "rest on only")
NAMES = [f"e{at:02}" for at in range(30)]
# It logs its input, and prefers the entry whose text sorts first.
SORTER = (
    'tee -a calls.txt | awk \'/^.Entry/ {getline t[n++]} END {print "So:\\n" (t[0] < t[1] ? "A" : "B")}\''
)
needs_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


class Scripted:
    """A judge with noise and a taste for the first side, whose verdict on one order never changes."""

    def __init__(self, stop_at=None):
        random = np.random.default_rng(0)
        self.truth, self.noise = random.normal(0, 2, 30), random.logistic(size=(30, 30))
        self.calls, self.stop_at = [], stop_at

    def __call__(self, a, b):
        if len(self.calls) == self.stop_at:
            raise KeyboardInterrupt
        self.calls.append((a, b))
        a, b = NAMES.index(a), NAMES.index(b)
        return "A" if self.truth[a] - self.truth[b] + 1.5 + self.noise[a, b] > 0 else "B"


def test_a_noisy_biased_judge_ranks_thirty_entries_in_400_calls():
    judge = Scripted()
    board = pr.ask(NAMES, judge=judge, budget=400)
    assert spearmanr(board.table().sort("item")["score"], judge.truth)[0] >= 0.88
    assert len(set(judge.calls)) == len(judge.calls) <= 400
    assert set(judge.calls) == {(b, a) for a, b in judge.calls}
    (advantage,) = board.effects().rows(named=True)
    assert 1 < advantage["estimate"] < 2.5


def test_a_resumed_run_makes_the_calls_of_an_unbroken_one_and_so_does_a_parallel_one(tmp_path):
    whole, broken, threaded = Scripted(), Scripted(stop_at=25), Scripted()
    expected = pr.ask(NAMES[:10], whole, budget=41).table()
    with pytest.raises(KeyboardInterrupt):
        pr.ask(NAMES[:10], broken, tmp_path / "study.db", budget=41)
    broken.stop_at = None
    assert pr.ask(judge=broken, study=tmp_path / "study.db", budget=41).table().equals(expected)
    assert broken.calls == whole.calls
    assert len(whole.calls) == 40
    together = threading.Barrier(2, timeout=60)

    def in_step(a, b):
        together.wait()
        return threaded(a, b)

    assert pr.ask(NAMES[:10], in_step, budget=41, parallel=2).table().equals(expected)


def test_it_stops_once_the_order_is_settled_and_not_while_two_models_are_level(caplog):
    caplog.set_level("INFO")
    random = np.random.default_rng(0)
    rows = [(model, f"Why {at}?", model) for model in "xy" for at in range(100)]
    answers = pl.DataFrame(rows, ["model", "prompt", "text"], orient="row")
    for chance, ending in ((0.9, "the order is settled"), (0.5, "the budget is spent")):

        def judge(text, chance=chance):
            is_x_first = re.search(r"Why \d+\?\n\n\[Entry A\]\n(.)", text)[1] == "x"
            return "A" if is_x_first == (random.random() < chance) else "B"

        caplog.clear()
        pr.ask(answers, judge, budget=100)
        assert ending in caplog.text


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        *[
            (text, "a")
            for text in ("A", "B is long.\n\n**A**\n\n", "Verdict: [[A]].", "A is better", "__A__")
        ],
        *[(text, "b") for text in ("Entry B\r\n", "B, clearly B", "It is a win for B")],
        *[(text, "tie") for text in ("tie", "It is a Tie.")],
        *[(text, None) for text in ("", "B is better than A", "a", "A\nThanks!", "N/A", "AB", "A or tie")],
        *[(text, None) for text in ("A good question.", "Hm. A hard one", "untied")],
    ],
)
def test_a_reply_must_name_exactly_one(reply, verdict):
    assert verdict_of(reply) == verdict


def test_a_failed_call_is_tried_three_times_and_never_becomes_a_vote(tmp_path):
    calls = Counter()

    def judge(a, b):
        calls[a, b] += 1
        if "e00" in (a, b) or calls[a, b] == 1:
            return [None, "B is better than A"][calls[a, b] % 2]
        return "A" if a < b else "B"

    with pytest.warns(pr.PrefrankWarning) as warned:
        board = pr.ask(NAMES[:5], judge, tmp_path / "study.db")
    assert board.table()["item"].to_list() == NAMES[1:5]
    assert all(count == (3 if "e00" in pair else 2) for pair, count in calls.items())
    said = " ".join(str(warning.message) for warning in warned)
    assert f"{calls.total() - 12} calls failed" in said
    assert '"e00"' in said


def test_a_broken_judge_stops_early_and_costs_the_next_run_nothing(tmp_path):
    calls = []
    with pytest.raises(pr.PrefrankError, match=r"in a row.*ZeroDivisionError"):
        pr.ask(NAMES, lambda text: calls.append(text) or 1 / 0, tmp_path / "study.db")
    assert len(calls) == 18
    judge = Scripted(stop_at=18)
    with pytest.raises(KeyboardInterrupt):
        pr.ask(NAMES, judge, tmp_path / "study.db", budget=20)
    assert len(judge.calls) == 18


@needs_a_shell
def test_the_command_gets_entries_as_text_on_stdin_and_resumes(run):
    texts = ["1 $(touch made) `touch made`", "2 {b} {question} '; touch made", "3 é"]
    pl.DataFrame({"item": list("xyz"), "text": texts}).write_csv("entries.csv")
    Path("template.txt").write_text('{question} {"json": 1}\n[Entry A]\n{a}\n[Entry B]\n{b}\n')
    line = f"ask study.db --items entries.csv --command {shlex.quote(SORTER)} --template template.txt"
    first = run(f"{line} --question Best? --parallel 2 --report board.html")
    assert first.table()["item"].to_list() == list("xyz")
    assert "every pair has been judged in both orders" in first.err
    sent = Path("calls.txt").read_text()
    assert [sent.count(text) for text in (*texts, 'Best? {"json": 1}')] == [4, 4, 4, 6]
    assert (Path("made").exists(), Path("board.html").exists()) == (False, True)
    assert run(line).out == first.out
    assert Path("calls.txt").read_text() == sent
    assert "another program" in run("ask study.db --command 'echo B'").err
    assert "always chose B" in run("ask study.db --command 'echo B' --name other").err


@needs_a_shell
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--command no-such-program", "cannot be run"),
        ("--command 'echo A; echo no key >&2; exit 1'", 'status 1, "no key"'),
        ("--command 'sleep 60' --timeout 0.01", "no reply came"),
        ("--command cat", "is not just A"),
        ("--command cat --budget 1", "--budget must be"),
        ("--command cat --template none.txt", "Cannot read the template"),
        ("--command cat --template league.csv", "must hold {a} and {b}"),
        ("--command cat --name organiser", "special link"),
        ("--command cat --items pictures", "only text"),
    ],
)
def test_a_judge_that_gives_nothing_is_one_clear_error(run, options, cause):
    Path("pictures").mkdir()
    for name in "xy":
        Path(f"pictures/{name}.svg").write_text("<svg/>")
    result = run(f"ask study.db --items essays {options}")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@needs_a_shell
def test_an_interrupt_ends_the_commands_that_are_running(run, monkeypatch):
    def interrupted(*arguments, **more):
        until(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == 2)
        raise KeyboardInterrupt

    monkeypatch.setattr("prefrank.collecting.rounds.wait", interrupted)
    command = "echo $$ >> pids; exec sleep 600"
    assert run(f"ask study.db --items essays --parallel 2 --command '{command}'").status == 130
    for pid in Path("pids").read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


@pytest.mark.may_warn("rough")
def test_people_can_join_the_study_and_the_machine_becomes_their_proxy(launch, run, tmp_path):
    pr.ask(NAMES[:6], Scripted(), tmp_path / "study.db", name="robot")
    assert "cannot both be" in run("collect study.db --judges Robot --port 0").err
    site = launch("collect study.db --judges ann")
    assert list(site.links) == ["ann", "organiser"]
    seen = site["organiser"].overview()
    assert (seen["advice"]["verdict"], len(seen["board"])) == ("No votes from people yet", 6)
    assert [(x["votes"], x["token"]) for x in seen["judges"] if x["role"] == "machine"] == [(30, None)]
    assert "already running" in run("ask study.db --command cat").err

    assert len(site["ann"].judge_all()) == 15
    seen, printed = site["organiser"].overview(), run("leaderboard study.db")
    assert printed.out == run("leaderboard study.db --proxy-judge robot").out
    assert printed.table()["games"].to_list() == [5] * 6
    assert [row["score"] for row in seen["board"]] == pytest.approx(printed.table()["score"].to_list())
    assert "a proxy for the people's" in seen["advice"]["reason"]
    assert "The proxy is worth" in site["organiser"].get("/api/report.html").text
    assert "as their proxy" in run("next study.db").err
    counted = run("leaderboard study.db --method borda")
    assert (counted.table()["games"].to_list(), "are not used" in counted.err) == ([5] * 6, True)
    assert run("leaderboard study.db --where judge=robot").table()["games"].to_list() == [10] * 6

    line = "evaluate study.db --method bradley-terry --method borda"
    both, people = run(f"{line} --report page.html"), run(f"{line} --where judge=ann")
    assert both.table().drop("seconds").equals(people.table().drop("seconds"))
    assert both.table()["games"].to_list() == [3, 3]
    assert 'The machine votes of "robot" are not used' in both.err
    assert "The machine votes of" in Path("page.html").read_text()
    assert run(f"{line} --test-file study.db").table()["games"].to_list() == [15, 15]
    assert "not used, since" not in run(f"{line} --where judge=robot").err
    pooled = run("leaderboard study.db -c user=")
    assert pooled.table()["games"].to_list() == [15] * 6
    assert 'votes of "robot" are pooled' in pooled.err
    assert "pooled" not in printed.err
    assert "count as people's" in run("leaderboard study.db --proxy-judge ann").err
    (tmp_path / "old.csv").write_text(f"date,winner,loser\n2001-01-01,{NAMES[0]},{NAMES[1]}\n")
    assert run("leaderboard old.csv --method elo --new study.db").table()["games"].sum() == 2 * (1 + 15)
