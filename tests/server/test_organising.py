"""The organiser's routes, and resuming a study."""

import base64
import io
import socket

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.games import simulate_games
from prefrank.collecting.advice import advice
from tests.server.launching import Client


def test_the_board_is_that_of_the_command_and_flags_a_contrary_judge(study, run):
    site = study(10, "--judges ann,bo,cy,dee --target 40")
    organiser = site["organiser"]
    assert organiser.overview()["advice"]["verdict"] == "No votes yet"
    assert "no votes yet" in organiser.get("/api/report.html").json()["detail"]
    for judge in ("ann", "bo", "cy"):
        site[judge].judge_all()
    site["dee"].judge_all(30, prefer=max)
    seen, printed = organiser.overview(), run("leaderboard study.db --set prior=learn").table()
    assert [row["item"] for row in seen["board"]] == printed["item"].to_list()
    assert [row["low"] for row in seen["board"]] == pytest.approx(printed["low"].to_list())
    judges = {row["name"]: (row["votes"], row["target"], row["flag"]) for row in seen["judges"]}
    assert (judges["ann"], judges["dee"]) == ((45, 40, ""), (30, 40, "contrary"))

    assert 'See the flag on "dee"' in seen["advice"]["reason"]

    organiser.patch(organiser.judge_path("dee"), json={"excluded": True})
    later = organiser.overview()
    assert later["reliability"] > seen["reliability"]
    assert (later["advice"]["verdict"], later["left_out"]) == ("You can stop", 30)
    assert "Left out 30 votes" in run("leaderboard study.db").err


def test_links_can_be_added_revoked_and_replaced(study):
    site = study()
    organiser, ann = site["organiser"], site["ann"]
    ann.judge_all(2)
    path = organiser.judge_path("ann")
    organiser.patch(path, json={"revoked": True})
    assert ann.get("/api/pair").status_code == 401
    assert ann.get(site.links["ann"]).status_code == 404
    renewed = Client(site.address, organiser.post(f"{path}/link").json()["token"])
    assert renewed.pair(details=True)["votes"] == 2
    assert ann.get("/api/pair").status_code == 401

    statuses = [
        organiser.post("/api/judges", json={"names": names}).status_code
        for names in (["dee"], ["Dee"], ["eve", "organiser"], [" "])
    ]
    assert statuses == [200, 409, 400, 400]
    assert organiser.post("/api/judges", content=b'{"names": ["\\ud800"]}').status_code == 422
    judges = organiser.get("/api/study").json()["judges"]
    assert [judge["name"] for judge in judges] == ["ann", "bo", "cy", "dee", "organiser"]
    assert Client(site.address, judges[3]["token"]).pair()["pair"]

    own = organiser.judge_path("organiser")
    assert organiser.patch(own, json={"revoked": True}).status_code == 409
    token = organiser.post(f"{own}/link").json()["token"]
    assert [x.get("/api/study").status_code for x in (organiser, Client(site.address, token))] == [401, 200]


def test_entries_come_and_go_and_the_study_closes(study, tmp_path):
    site = study(3)
    organiser, ann, bo = site["organiser"], site["ann"], site["bo"]
    assert len(ann.judge_all()) == 3
    essay = {"name": "essay.txt", "content": base64.b64encode(b"Long words. " * 10_000).decode()}
    new = {"name": "=1+1", "files": [essay]}
    refused = [new | {"link": "javascript:alert(1)"}, new | {"prompt": "Why?"}, new | {"name": "e000"}]
    statuses = [organiser.post("/api/entries", json=body).status_code for body in (*refused, new)]
    assert statuses == [400, 400, 409, 200]
    assert "Long words." in str(ann.pair(details=True))
    assert len(ann.judge_all()) == 3

    gone = bo.pair()["a"]
    organiser.patch("/api/entries", json={"name": gone, "withdrawn": True})
    assert gone not in {pair[side] for pair in bo.judge_all() for side in "ab"}
    assert gone not in {row["item"] for row in organiser.overview()["board"]}
    assert len(pr.read(tmp_path / "study.db")) == 3 + 3
    organiser.patch("/api/entries", json={"name": gone, "withdrawn": False})
    votes = pl.read_csv(organiser.get("/api/votes.csv").content)
    assert (votes.columns, len(votes)) == (["judge", "a", "b", "outcome", "time"], 6 + 3)
    assert "'=1+1" in {*votes["a"], *votes["b"]}

    pair = bo.pair()
    organiser.patch("/api/study", json={"closed": True})
    assert (bo.vote(pair).status_code, bo.pair()["pair"]) == (409, None)
    organiser.patch("/api/study", json={"closed": False})
    assert bo.vote(pair).status_code == 200


def test_the_downloaded_votes_give_the_same_board(study, tmp_path):
    site = study("item,prompt,text\n" + "".join(f"{m},p{p},{m}{p}\n" for m in "xyz" for p in range(4)))
    for judge, prefer in (("ann", min), ("bo", max), ("cy", min)):
        site[judge].judge_all(prefer=prefer)
    downloaded = pr.read(io.BytesIO(site["organiser"].get("/api/votes.csv").content))
    assert downloaded.table().equals(pr.read(tmp_path / "study.db").table())
    assert downloaded.prompt is not None


def test_the_same_command_resumes_and_a_longer_one_adds(study, launch, tmp_path):
    entries = "item,text\nash,One\nbay,Two\nelm,Three\n"
    site = study(entries, "--judges ann,bo --question Louder? --url https://localhost/vote/")
    assert site.links["ann"].startswith("https://localhost/vote/j/")
    (voted,), pending = site["ann"].judge_all(1), site["ann"].pair()
    site["organiser"].patch(site["organiser"].judge_path("bo"), json={"revoked": True})
    site.stop()
    assert sorted(path.name for path in tmp_path.glob("study*")) == ["study.db"]
    assert (tmp_path / "study.db").stat().st_mode & 0o077 == 0

    again = study(
        entries.replace(",T", ",New t").replace("One", "New one") + "fir,Four\n", "--judges ann,bo,cy"
    )
    assert list(again.links) == ["ann", "cy", "organiser"]
    assert again.links["ann"][-32:] == site.links["ann"][-32:]
    shown = again["ann"].pair(details=True)
    assert (shown["pair"], shown["question"], shown["votes"]) == (pending["pair"], "Louder?", 1)
    for entry in shown["entries"].values():
        assert entry["text"].startswith("New") == (entry["name"] not in voted.values())
    assert 'New entries: "fir"' in again.err
    assert "Changed after they were judged" in again.err
    again.stop()
    assert len(launch("collect study.db")["ann"].judge_all()) == 5


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("new.db", "give its entries with --items"),
        ("new.db --items absent.csv", "Cannot read absent.csv"),
        ("new.db --items one.csv", "at least two entries"),
        ("new.db --items two.csv --blind", "no text, file or link"),
        ("new.db --items essays --judges ann,Organiser", "special link"),
        ("new.db --items essays --url vote.example", "--url is an address"),
        ("new.db --items essays --rate nan", "--rate must be"),
        ("new.db --items essays --target 0", "--target must be"),
        ("absent/new.db --items essays", "does not exist"),
        ("jury.csv --items essays", "not a study"),
    ],
)
def test_a_study_that_cannot_start_says_why_and_leaves_nothing(run, tmp_path, line, cause):
    (tmp_path / "one.csv").write_text("item\nash\n")
    (tmp_path / "two.csv").write_text("item\nash\nbay\n")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}
    result = run(f"collect {line} --port 0")
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_busy_port_is_named(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = run("collect new.db --items essays --port", busy.getsockname()[1])
    assert (result.status, (tmp_path / "new.db").exists()) == (2, False)
    assert "Choose another --port" in result.err


@pytest.mark.may_warn("no finite maximum", "groups")
@pytest.mark.parametrize(
    ("spread", "votes", "verdict", "reason"),
    [
        (1.5, 20, "Go on", "no vote yet"),
        (1.5, 150, "Go on", "too early"),
        (0.8, 300, "Go on", "more votes would bring the reliability to 0.8"),
        (1.2, 500, "Enough for most purposes", "could still be first"),
        (1.5, 3_000, "You can stop", "well settled"),
        (0.0, 3_000, "More votes will hardly help", "nearly equal"),
    ],
)
def test_the_advice_follows_the_evidence(spread, votes, verdict, reason):
    random = np.random.default_rng(0)
    truth, a = spread * random.standard_normal(40), random.integers(40, size=votes)
    b = (a + random.integers(1, 40, votes)) % 40
    won = random.logistic(size=votes) < truth[a] - truth[b]
    board = pr.BradleyTerry().fit({"winner": np.where(won, a, b), "loser": np.where(won, b, a)})
    said = advice(board, board.table(), 40, votes)
    assert said["verdict"] == verdict
    assert reason in said["reason"]


def test_the_advice_says_how_many_votes_a_proxy_is_worth():
    truth = np.linspace(-2, 2, 30)
    board = pr.BradleyTerry().fit(simulate_games(truth, 200), proxy=simulate_games(truth, 3_000, seed=1))
    worth = round(float(f"{board.proxy.worth:.2g}"))
    assert f"are worth about {worth:,} more votes." in advice(board, board.table(), 30, 200)["reason"]
