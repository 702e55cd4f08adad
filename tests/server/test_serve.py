"""A saved model behind the API."""

import json
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

import prefrank as pr
from prefrank.core.messages import silenced
from prefrank.server.api.served import Served
from prefrank.server.api.service import service
from tests.server.launching import until

TESTS = Path(__file__).parents[1]
EXAMPLES = TESTS.parent / "examples"
RATINGS = [{"item": "f01", "rating": 1}, {"item": "f02", "rating": 5}, {"item": "f07", "rating": 3.5}]
pytestmark = pytest.mark.may_warn("")


def client_of(model, key=None):
    return TestClient(service(Served(model), key, rate=0))


def same(answer, table, within=1e-6):
    assert answer.status_code == 200, answer.text
    rows = answer.json()["items"]
    assert [list(row) for row in rows] == [table.columns] * len(table)
    assert [row["item"] for row in rows] == table["item"].to_list()
    assert [row["score"] for row in rows] == pytest.approx(table["score"].to_list(), rel=1e-4, abs=within)


@pytest.fixture(scope="module")
def ranker():
    return pr.OrdinalFactors().fit(EXAMPLES / "ratings.csv")


@pytest.fixture(scope="module")
def films(ranker):
    return client_of(ranker)


@pytest.fixture(scope="module")
def board():
    return pr.BradleyTerry(advantage=True).fit(EXAMPLES / "league.csv")


@pytest.mark.parametrize("goal", ["like", "next"])
def test_the_lists_are_those_of_the_library(ranker, films, goal):
    def post(**body):
        return films.post("/recommend", json=body | {"goal": goal})

    def expected(model, user, top=10, **more):
        return model.recommend([user], top, goal=goal, **more).drop("user")

    known = films.get("/recommend", params={"user": "u001", "top": 5, "goal": goal})
    same(known, expected(ranker, "u001", 5))
    assert list(known.json()) == ["items"]
    unknown = films.get("/recommend", params={"user": "nobody", "goal": goal})
    same(unknown, expected(ranker, "nobody", unknown="popular"))
    assert unknown.json()["fallback"] == post(evidence=[]).json()["fallback"] == "popular"

    own = pl.DataFrame(RATINGS)
    same(post(evidence=RATINGS), expected(ranker.for_new_users(own.with_columns(user=pl.lit("v"))), "v"))
    updated = ranker.updated(own.with_columns(user=pl.lit("u001")))
    # An update also moves what is popular, and one request must not.
    same(post(evidence=RATINGS, user="u001"), expected(updated, "u001"), 0.02 if goal == "next" else 1e-6)
    some = ranker.items[:30].to_list()
    narrowed = post(user="u002", candidates=some, exclude=some[:12], include_rated=True, top=1_000)
    same(narrowed, expected(ranker, "u002", "all", candidates=some[12:], include_rated=True))


def test_rows_may_be_spelled_as_in_a_file_and_unknown_items_are_named(films):
    plain = films.post("/recommend", json={"evidence": RATINGS}).json()
    strange = [*RATINGS, {"item": "new", "rating": 2}]
    for rows in (strange, [{"movieId": row["item"], "stars": str(row["rating"])} for row in strange]):
        assert films.post("/recommend", json={"evidence": rows}).json() == plain | {"unknown_items": ["new"]}
    noted = films.post("/recommend", json={"evidence": [row | {"colour": "red"} for row in RATINGS]}).json()
    assert (noted["items"], 'Not used: "colour"' in noted["notes"][0]) == (plain["items"], True)
    assert films.post("/recommend", json={"evidence": strange[3:]}).json()["fallback"] == "popular"


def test_events_keep_their_order_and_ids_their_type():
    walks = [(user, (user + step) % 30, step) for user in range(90) for step in range(6)]
    model = pr.Sequence().fit(pl.DataFrame(walks, ["user", "item", "time"], orient="row"))
    client = client_of(model)
    same(client.get("/recommend?user=7"), model.recommend([7]).drop("user"))
    for times in (["2030-01-01", "2030-01-02T08:00:00Z"], [1_900_000_000, 1_900_000_060], [101, 102]):
        for items, following in (([20, 5], 6), ([5, 20], 21)):
            rows = [{"item": item, "time": time} for item, time in zip(items, times, strict=True)]
            assert client.post("/recommend", json={"evidence": rows}).json()["items"][0]["item"] == following


def test_similar_and_compare(ranker, films):
    same(films.get("/similar?item=f01&item=f02&top=3"), ranker.similar(["f01", "f02"], 3))
    answer, expected = (
        films.get("/compare?a=f01&b=f02&user=u001").json(),
        ranker.compare("f01", "f02", user="u001"),
    )
    assert (answer["probability"], answer["reasons"]) == (expected.probability, expected.reasons.to_dicts())


def test_no_answer_names_another_user():
    model = pr.MultiRank().fit(EXAMPLES / "ratings.csv")
    a, b = model.recommend(["u001"], 2)["item"]
    assert len(model.compare(a, b, user="u001").reasons)
    client = client_of(model)
    for path in (f"/compare?a={a}&b={b}&user=u001", "/recommend?user=u00", "/compare?a=f01&b=f02&user=u00"):
        text = client.get(path).text
        assert [user for user in model.users if user in text and user != "u001"] == []


def test_listed_items_get_their_labels(ranker, board):
    item, other = ranker.recommend(["u001"], 2)["item"]
    client = TestClient(service(Served(ranker, {item: "A film"}), None, rate=0))
    assert [row["label"] for row in client.get("/recommend?user=u001&top=2").json()["items"]] == [
        "A film",
        None,
    ]
    assert client.get(f"/similar?item={other}&candidates={item}").json()["items"][0]["label"] == "A film"
    client = TestClient(service(Served(board, {board.table()["item"][0]: "Ours"}), None, rate=0))
    assert client.get("/leaderboard").json()["items"][0]["label"] == "Ours"


def test_a_visitors_plain_views_are_taken_by_a_model_of_ratings(ranker, films):
    views = [{"item": item} for item in ("f05", "f10", "f15")]
    answer = films.post("/recommend", json={"evidence": views, "top": 3})
    same(answer, ranker.recommend_new(views, top=3).drop("user"))
    genres = dict(pl.read_csv(EXAMPLES / "films.csv").select("item", pl.nth(1)).iter_rows())
    assert all("western" in genres[row["item"]] for row in answer.json()["items"])


def test_a_leaderboard_answers_as_its_commands(board, run, tmp_path):
    pr.save(board, tmp_path / "board.prefrank")
    client, (a, b) = client_of(board), board.table()["item"][:2]

    def printed(line, *more):
        return json.loads(run(f"{line} --format json", *more).out)

    query = {"top": 3, "scale": "elo", "anchor": f"{a}=1500", "chance_of_top": 2}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in query.items()]
    assert client.get("/leaderboard", params=query).json() == printed("leaderboard board.prefrank", *options)
    compared = client.get("/compare", params={"a": a, "b": b, "advantage": True})
    assert compared.json() == printed("compare board.prefrank --advantage", a, b) | {
        "more_votes": board.compare(a, b, advantage=True).more_votes,
    }
    fixtures = [{"home": a, "away": b, "neutral": False}, {"home": b, "away": "Newtown", "neutral": True}]
    for body in (fixtures, {"fixtures": fixtures}):
        answer = client.post("/predict", json=body).json()
        assert answer["items"] == board.predict(fixtures).to_dicts()
        assert 'does not know "Newtown"' in " ".join(answer["notes"])
    assert client.post("/predict", json=fixtures[:1]).json().keys() == {"items"}
    season = {"fixtures": fixtures, "since": "2023-08-01", "chance_of_top": 3, "runs": 200}
    answer = client.post("/simulate", json=season).json()
    assert answer["items"] == board.simulate(**season).to_dicts()
    assert 'does not know "Newtown"' in " ".join(answer["notes"])
    assert "for a bracket" in client.post("/simulate", json=season | {"draws": "replay"}).json()["detail"]


@pytest.mark.parametrize(
    "path", sorted(TESTS.glob("models/v*/*.prefrank")), ids=lambda x: f"{x.parent.name}-{x.stem}"
)
def test_every_stored_model_is_served(path):
    model, client = pr.load(path), client_of(path)
    if isinstance(model, pr.Leaderboard):
        return same(client.get("/leaderboard"), model.table())
    user = model.users[0]
    return same(client.get("/recommend", params={"user": user}), model.recommend([user]).drop("user"))


BAD_REQUESTS = [
    ("/recommend", None, 422, "user"),
    ("/recommend?user=u001&top=0", None, 422, "top"),
    ("/recommend?user=u001&top=1001", None, 422, "1000"),
    ("/recommend?user=u001&goal=fun", None, 422, "goal"),
    ("/recommend?user=u001&exlude=f01", None, 422, 'no parameter "exlude"'),
    ("/recommend?user=u001&top=2&top=3", None, 422, '"top" once'),
    ("/recommend?top=3", {"user": "u001"}, 422, 'no parameter "top"'),
    ("/recommend?user=u001&filter=genre=western", None, 400, "needs the items' features"),
    ("/recommend", {"user": "u001", "exclude": ["\ud800"]}, 422, "exclude"),
    ("/recommend", {"evidence": [{"item": "f01", "event": "dislike"}, {"item": "f02"}]}, 400, "event"),
    ("/health?verbose=1", None, 422, "verbose"),
    ("/compare?a=f01&b=f02&user=u001&level=0.5", None, 422, "level"),
    ("/similar?item=nothing", None, 404, "nothing"),
    ("/compare?a=f01&b=f02", None, 422, "user"),
    ("/compare?a=f01&b=f01&user=u001", None, 400, "different"),
    ("/leaderboard", None, 404, "/recommend"),
    ("/recommend", "{", 422, "not valid JSON"),
    ("/recommend", {}, 422, "evidence"),
    ("/recommend", {"user": "u001", "topp": 3}, 422, "topp"),
    ("/recommend", {"user": "u001", "candidates": ["f01"] * 10_001}, 422, "10000"),
    ("/recommend", {"evidence": RATINGS * 3_334}, 422, "10000"),
    ("/recommend", {"user": "x" * 2**20}, 413, "1,048,576"),
    ("/recommend", {"evidence": [{}]}, 400, "columns"),
    ("/recommend", {"evidence": [{str(at): 1 for at in range(51)}]}, 400, "51 columns"),
    ("/recommend", {"evidence": [{"item": "f01", "rating": "good"}]}, 400, "good"),
    ("/recommend", {"evidence": [{"item": "f01", "rating": float("nan")}]}, 400, "nan"),
    ("/recommend", {"evidence": [{"item": "f01", "rating": 10**400}]}, 400, "number"),
    ("/recommend", {"evidence": [{"item": ["f01"], "rating": 1}]}, 400, "Row 0"),
    ("/recommend", {"evidence": [{"item": "\ud800", "stars": 1}]}, 400, "Row 0"),
    (
        "/recommend",
        {"evidence": [row | {"user": at} for at, row in enumerate(RATINGS)]},
        400,
        "several users",
    ),
    ("/recommend", {"evidence": [{"a": "f01", "b": "f01", "outcome": "a"}]}, 400, "itself"),
    ("/recommend", {"user": "u001", "evidence": [{"winner": "f01", "loser": "f02"}]}, 400, "ratings"),
]
BAD_FOR_A_BOARD = [
    ("/recommend?user=u001", None, 404, "/leaderboard"),
    ("/leaderboard?min-games=3", None, 422, "min_games"),
    ("/leaderboard?level=95", None, 422, "level"),
    ("/leaderboard?anchor=Brindlemouth", None, 400, "ITEM=VALUE"),
    ("/leaderboard?anchor=Brindlemouth=nan", None, 400, "finite"),
    ("/leaderboard?active_since=soon", None, 400, "active_since takes a date"),
    ("/compare?a=Brindlemouth&b=Nowhere", None, 404, "Nowhere"),
    ("/predict", [], 422, "fixtures"),
    ("/predict", [{"colour": "red"}], 400, "colour"),
    ("/predict", [["Brindlemouth", "Brindlemouth"]], 400, "itself"),
]


def test_a_bad_request_gets_its_cause(films, board):
    for client, requests in ((films, BAD_REQUESTS), (client_of(board), BAD_FOR_A_BOARD)):
        for path, body, status, cause in requests:
            content = body if isinstance(body, str | None) else json.dumps(body)
            with silenced():
                answer = client.request("GET" if body is None else "POST", path, content=content)
            assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_a_key_guards_everything_but_health_and_the_description(board, launch, tmp_path):
    pr.save(board, tmp_path / "board.prefrank")
    server = launch("serve board.prefrank", PREFRANK_KEY="open sesame")
    assert server.address.startswith("http://127.0.0.1:")
    keys = {"": 401, "Bearer open": 401, "Bearer é".encode(): 401, "Bearer open sesame": 200}
    assert {
        key: server.http.get("/leaderboard", headers={"Authorization": key}).status_code for key in keys
    } == keys
    assert server.http.post("/predict", json=[]).status_code == 401
    assert server.http.get("/health").json()["status"] == "ok"
    page = server.http.get("/", follow_redirects=True).text
    assert "/recommend" in page
    assert "http" not in page
    assert "sesame" not in server.err + server.out


@pytest.mark.parametrize("workers", [1, 2])
def test_a_replaced_file_is_picked_up_and_a_damaged_one_is_not(launch, tmp_path, workers):
    path, done = tmp_path / "board.prefrank", threading.Event()

    def model_with(leader):
        return pr.BradleyTerry().fit([(leader, "x"), (leader, "x"), ("x", leader)])

    def leader():
        # A new connection each time, so that every worker gets some.
        answer = server.http.get("/leaderboard", headers={"Connection": "close"}).raise_for_status()
        return answer.json()["items"][0]["item"]

    def keep_asking():
        return {leader() for _ in iter(lambda: done.wait(0.02), True)}

    pr.save(model_with("first"), path)
    server = launch(f"serve board.prefrank --workers {workers} --rate 0")
    until(server.is_healthy)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            if workers > 1:
                until(lambda: len({server.is_healthy()["loaded"] for _ in range(10)}) == workers)
            pr.save(model_with("second"), path)
            until(lambda: server.err.count("Picked up") == workers)
            path.write_bytes(path.read_bytes()[:-300])
            until(lambda: server.err.count("is damaged") == workers)
            path.unlink()
            until(lambda: server.err.count("Cannot open") == workers)
            assert (leader(), server.is_healthy()["stale"]) == ("second", True)
            pr.save(model_with("third"), tmp_path / "other.prefrank")
            shutil.copyfile(tmp_path / "other.prefrank", path)
            until(lambda: server.err.count("Picked up") == 2 * workers)
            assert (leader(), server.is_healthy()["stale"]) == ("third", False)
        finally:
            done.set()
        assert {"first", "second"} <= asking.result() <= {"first", "second", "third"}
    if workers > 1 and sys.platform == "linux":
        pid = server.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[-1]), signal.SIGKILL)
        until(lambda: "another takes its place" in server.err)
        assert leader() == "third"
    server.kill()
    until(lambda: not server.is_healthy())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.prefrank", "Cannot open"),
        ("league.csv", "prefrank fit"),
        ("x --workers 0", "--workers must be"),
    ],
)
def test_what_cannot_be_served_is_refused_at_once(run, line, cause):
    result = run(f"serve {line} --port 0")
    assert result.status == 2
    assert cause in result.err


def test_the_extra_is_named_where_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    for twin in (pr.serve, pr.collect):
        with pytest.raises(pr.PrefrankError, match=r"prefrank\[serve\]"):
            twin("absent")
