"""The judges' routes, on a real server."""

import re
from collections import Counter
from itertools import combinations

import httpx
import pytest

import prefrank as pr
from tests.server.launching import Client

ANSWERS = "model,prompt,answer\n" + "".join(
    f"{model},Question {prompt},Reply {prompt}{at}\n"
    for at, model in enumerate(("heron", "ibis", "stork"))
    for prompt in range(3 if model == "stork" else 4)
)


def votes_in(folder):
    table = pr.read(folder / "study.db").table()
    assert (table["weight"] == 1).all()
    return sorted(table.select("user", "a", "b", "outcome").rows())


def test_the_links_are_printed_and_differ_and_the_site_is_on_loopback(study):
    site = study()
    assert site.out.splitlines()[0] == "judge,link"
    assert list(site.links) == ["ann", "bo", "cy", "organiser"]
    assert all(re.fullmatch(r"http://127\.0\.0\.1:\d+/j/[0-9a-f]{32}", link) for link in site.links.values())
    assert len(set(site.links.values())) == 4


def test_a_vote_counts_once_and_an_undone_one_stays_undone(study, tmp_path):
    ann = study()["ann"]
    first = ann.pair()
    assert list(first) == ["pair", "a", "b"]
    assert ann.pair() == first
    assert ann.delete(f"/api/votes/{first['pair']}").status_code == 409
    assert [ann.vote(first, outcome).status_code for outcome in ("b", "b", "a")] == [200, 200, 409]
    second = ann.pair()
    ann.vote(second, "tie")
    kept = ("ann", second["a"], second["b"], 0.5)
    assert votes_in(tmp_path) == sorted([("ann", first["a"], first["b"], 0.0), kept])

    third = ann.pair()
    assert [ann.delete(f"/api/votes/{first['pair']}").status_code for _ in range(2)] == [200, 200]
    assert ann.vote(first, "b").status_code == 409
    assert votes_in(tmp_path) == [kept]
    again = ann.pair()
    assert (again["a"], again["b"]) == (first["a"], first["b"])
    ann.vote(again, "a")
    # A late copy of the undo must not take the new vote with it.
    ann.delete(f"/api/votes/{first['pair']}")
    assert votes_in(tmp_path) == sorted([("ann", first["a"], first["b"], 1.0), kept])
    assert ann.pair() == third


def test_a_judge_sees_each_pair_once_with_shuffled_sides_and_never_their_own_entry(study, tmp_path):
    names = ["bo", *(f"e{at}" for at in range(9))]
    site = study("name,author\n" + "".join(f"{name},{'Ann | dee' * (name == 'e3')}\n" for name in names))
    ann = site["ann"]
    assert ann.pair(details=True)["target"] == 34
    skipped = ann.pair()
    assert ann.post("/api/skips", json={"pair": skipped["pair"]}).status_code == 200
    pairs = ann.judge_all()
    seen = [frozenset((pair["a"], pair["b"])) for pair in (skipped, *pairs)]
    assert Counter(seen) == Counter(map(frozenset, combinations(set(names) - {"e3"}, 2)))
    assert ann.pair() == {"pair": None, "a": None, "b": None}
    assert len(votes_in(tmp_path)) == 35
    others = site["bo"].judge_all()
    assert len(others) == 36
    assert "bo" not in {pair[side] for pair in others for side in "ab"}
    assert 10 < sum(pair["a"] < pair["b"] for pair in pairs + others) < 61


def test_the_first_round_allows_for_pending_pairs(study):
    site = study(20, "--judges " + ",".join(f"j{at}" for at in range(10)))
    pairs = [site[f"j{at}"].pair() for at in range(10)]
    assert len({pair[side] for pair in pairs for side in "ab"}) == 20


def test_later_pairs_are_between_closer_entries(study):
    site = study(40, "--judges ann,bo,cy")
    gaps = []
    for judge, count in (("ann", 200), ("bo", 60), ("cy", 40)):
        gaps.append([abs(int(x["a"][1:]) - int(x["b"][1:])) for x in site[judge].judge_all(count)])
        site["organiser"].overview()
    # Two entries drawn at random are 13.7 places apart.
    assert sum(gaps[-1]) / len(gaps[-1]) < 7


def test_answers_to_one_prompt_are_paired_blind_and_the_models_are_ranked(study, run):
    site = study(ANSWERS)
    ann, texts = site["ann"], []
    while (pair := ann.pair(details=True))["pair"]:
        replies = [pair["entries"][side]["text"] for side in "ab"]
        assert {reply[-2] for reply in replies} == {pair["prompt"][-1]}
        assert not re.search("heron|ibis|stork", str(pair) + str(ann.pair()))
        ann.vote(pair, "a" if replies[0] < replies[1] else "b")
        texts += [(pair[side], reply) for side, reply in zip("ab", replies, strict=True)]
    assert len(texts) == 2 * (3 + 3 + 3 + 1)
    # An id that a model kept from prompt to prompt would soon give it away.
    assert len(dict(texts)) == 11
    board = run("leaderboard study.db")
    assert board.table()["item"].to_list() == ["heron", "ibis", "stork"]
    assert "clustered by prompt" in board.err


def test_a_judge_can_use_only_their_own_pairs_and_cannot_see_the_board(study, tmp_path):
    site = study()
    ann, bo = site["ann"], site["bo"]
    pair = ann.pair()
    assert bo.vote(pair).status_code == bo.post("/api/skips", json=pair).status_code == 403
    ann.vote(pair)
    assert bo.delete(f"/api/votes/{pair['pair']}").status_code == 403
    assert bo.vote({"pair": 999}).status_code == 404
    assert site["organiser"].get("/api/pair").status_code == 403
    assert len(votes_in(tmp_path)) == 1

    routes = [
        (method, re.sub(r"{\w+}", "1", path), "The organiser" in operation["tags"])
        for path, operations in site.http.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
        if path.startswith("/api")
    ]
    assert len(routes) == 14
    for method, path, is_the_organisers in routes:
        assert site.http.request(method, path, json={}).status_code == 401
        assert Client(site.address, "0" * 32).request(method, path, json={}).status_code == 401
        assert (ann.request(method, path, json={}).status_code == 403) >= is_the_organisers
    assert site.http.get("/j/" + "0" * 32).status_code == 404


def test_each_browser_of_the_crowd_is_a_judge(study, tmp_path):
    site = study(6, "--open")
    assert list(site.links) == ["crowd", "organiser"]
    first, second = site["crowd"], site["crowd"]
    first.get(site.links["crowd"])
    pair = first.pair()
    assert "cookies" in second.vote(pair).json()["detail"]
    assert len(second.judge_all(3)) == 3
    assert second.vote(pair).status_code == 403
    assert len(first.judge_all(2)) == 2
    assert Counter(row[0] for row in votes_in(tmp_path)) == {"visitor 1": 2, "visitor 2": 3}

    organiser = site["organiser"]
    organiser.patch(organiser.judge_path("visitor 1"), json={"revoked": True})
    assert [client.get("/api/pair").status_code for client in (first, second)] == [401, 200]
    organiser.patch(organiser.judge_path("crowd"), json={"revoked": True})
    assert second.get("/api/pair").status_code == 401


def test_only_the_entries_files_are_served(study, tmp_path):
    (tmp_path / "song by kim.mp3").write_bytes(bytes(range(200)))
    (tmp_path / "tool.js").write_text("alert(1)")
    site = study("item,file\nkim,song by kim.mp3\nlee,tool.js\n", "--judges ann --blind")
    pair = site["ann"].pair(details=True)
    assert not re.search("kim|lee", str(pair))
    urls = {file["kind"]: file["url"][2:] for entry in pair["entries"].values() for file in entry["files"]}
    song, tool = site.http.get(urls["audio"]), site.http.get(urls["download"])
    assert (song.content, song.headers["content-type"]) == (bytes(range(200)), "audio/mpeg")
    assert "kim" not in str(song.headers)
    assert tool.headers["content-type"] == "application/octet-stream"
    part = site.http.get(urls["audio"], headers={"Range": "bytes=190-"})
    assert (part.status_code, part.content) == (206, bytes(range(190, 200)))
    assert site.http.get(urls["audio"], headers={"Range": "bytes=200-"}).status_code == 416
    for path in ("/files/1", "/files/study.db", "/files/..%2Fstudy.db", "/study.db", "/files/tool.js"):
        assert site["ann"].get(path).status_code == 404
    site["organiser"].patch("/api/entries", json={"name": "kim", "withdrawn": True})
    assert site.http.get(urls["audio"]).status_code == 404


BAD_BODIES = {
    b"": "body",
    b"{": "not valid JSON",
    b"\xff\xfe\xff": "body",
    b"[" * 60_000: "body",
    b"[1]": "body",
    b'{"pair": 1}': "outcome",
    b'{"pair": 1, "outcome": "left"}': "outcome",
    b'{"pair": 1, "outcome": "\\ud800"}': "outcome",
    b'{"pair": NaN, "outcome": "a"}': "pair",
    b'{"pair": true, "outcome": "a"}': "pair",
    b'{"pair": 1' + b"0" * 30 + b', "outcome": "a"}': "pair",
}


def test_a_bad_request_gets_its_cause_and_records_nothing(study):
    site = study()
    ann = site["ann"]
    pair = ann.pair()
    for body, cause in BAD_BODIES.items():
        answer = ann.post("/api/votes", content=body)
        assert answer.status_code in (400, 422), body[:40]
        assert cause in answer.json()["detail"]
    for body in (b" " * 70_000, iter([b" " * 1_000] * 70)):
        answer = ann.post("/api/votes", content=body)
        assert (answer.status_code, answer.json()["detail"][-13:]) == (413, "65,536 bytes.")
    assert ann.post("/api/entries", content=b" " * 70_000).status_code == 413
    assert ann.delete("/api/votes/" + "9" * 30).status_code == 422
    assert "no route PUT" in ann.put("/api/votes").json()["detail"]
    assert ann.pair() == pair
    for answer in (site.http.get(site.links["ann"]), site.http.get("/nothing"), ann.get("/api/pair")):
        assert answer.headers["referrer-policy"] == "no-referrer"
        assert answer.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(("options", "refused"), [("", False), ("--rate 0.5", True)])
def test_the_default_rate_allows_a_burst_of_a_thousand(study, options, refused):
    site = study(2, options)
    answers = [site.http.get("/nothing") for _ in range(30 if refused else 1_000)]
    limited = [answer for answer in answers if answer.status_code == 429]
    assert bool(limited) == refused
    assert all("--rate" in x.json()["detail"] and int(x.headers["retry-after"]) > 0 for x in limited)
    assert (
        httpx.get(site.address, headers={"X-Forwarded-For": "127.0.0.2"}, trust_env=False).status_code == 200
    )


def test_the_rate_limit_fills_again_up_to_its_burst():
    from starlette.exceptions import HTTPException

    from prefrank.server.guard import RateLimit

    now = 0.0
    limit = RateLimit(2, lambda: now)

    def admitted():
        for count in range(100):
            try:
                limit.admit("here")
            except HTTPException:
                return count
        return None

    counts = []
    for now in (0.0, 1.5, 1000.0):  # noqa: B007
        counts.append(admitted())
    assert counts == [20, 3, 20]
