"""The rules of a list, against a slow literal version, and the same list by every route."""

import io
from collections import Counter

import numpy as np
import polars as pl
import pytest
from distributed import Client
from fastapi.testclient import TestClient

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.core.messages import silenced
from prefrank.evidence import Ids
from prefrank.personal.history import Catalogue, Crowd
from prefrank.server.api.served import Served
from prefrank.server.api.service import service
from tests.cli.conftest import run  # noqa: F401

FRAME = simulate_shop(users=60, items=99, ratings=1200).table()
ITEMS = FRAME["item"].unique().sort()
USERS = FRAME["user"].unique().sort()[:4].to_list()
FEATURES = pl.DataFrame(
    {
        "item": ITEMS,
        "brand": [
            None if at % 45 == 0 else "Big" if at % 9 else f"small {at % 2}" for at in range(len(ITEMS))
        ],
        "tags": [["red", "red|new", "blue", "new|blue"][at % 4] for at in range(len(ITEMS))],
    }
)
RULES = [
    {},
    {"candidates": [*ITEMS[::3], "unseen"]},
    {"exclude": ITEMS[::2].to_list(), "filter": ["tags=red", "tags=new", "brand!=small 1"]},
    {"candidates": ITEMS[5:].to_list(), "max_per": ["brand=1", "tags=3"]},
]
pytestmark = pytest.mark.may_warn("does not mention")


@pytest.fixture(scope="module")
def ranker():
    return pr.OrdinalFactors(sweeps=5).fit(FRAME, item_features=FEATURES)


def literally(items, top, candidates=None, exclude=(), filter=(), max_per=()):
    cells = {row["item"]: row for row in FEATURES.iter_rows(named=True)}
    kept, used = [], Counter()
    for item in items:
        own = {
            (name, x.lower()) for name in ("brand", "tags") for x in (cells[item][name] or "").split("|") if x
        }
        wanted = {tuple(rule.split("=")) for rule in filter if "!=" not in rule}
        unwanted = {tuple(rule.split("!=")) for rule in filter if "!=" in rule}
        is_full = any(
            used[key] >= int(rule[-1]) for rule in max_per for key in own if rule.startswith(key[0])
        )
        is_allowed = item in (candidates or items) and item not in exclude
        if is_allowed and (own & wanted or not wanted) and not own & unwanted and not is_full:
            kept.append(item)
            used.update(own)
    return kept[:top]


@pytest.mark.parametrize("rules", RULES[2:])
def test_rules_give_what_a_walk_down_the_full_list_gives(ranker, rules):
    for user in USERS:
        full = ranker.recommend([user], "all")["item"].to_list()
        assert ranker.recommend(USERS, 4, **rules).filter(user=user)["item"].to_list() == literally(
            full, 4, **rules
        )
    full = ranker.similar(ITEMS[7], "all")["similar"].to_list()
    assert ranker.similar(ITEMS[7], 4, **rules)["similar"].to_list() == literally(full, 4, **rules)


def test_two_values_of_a_feature_are_alternatives_however_its_name_is_typed(ranker):
    lists = ranker.recommend(USERS[:1], "all", filter=["tags=red", "Tags=blue"], include_rated=True)
    assert len(lists) == len(ITEMS)


def test_each_user_may_have_their_own_exclusions(ranker):
    lists = ranker.recommend(USERS[:2], 3)
    found = ranker.recommend(USERS[:2], 2, exclude=lists.head(1).select("user", "item"))
    assert found["item"].to_list() == lists["item"].gather([1, 2, 3, 4]).to_list()


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"filter": "brnad=big"}, 'no feature "brnad". Did you mean "brand"'),
        ({"filter": {"tags": "bleu"}}, '"bleu" for no item. Did you mean "blue"'),
        ({"filter": "price<3"}, 'not "price<3"'),
        ({"max_per": {"brand": 0}}, 'not "brand=0"'),
        ({"exclude": "i01"}, "exclude must be a list"),
        ({"exclude": np.array([[1, 50]])}, "An id is one text or number"),
        ({"users": pl.DataFrame({"user": USERS})}, "Give one of its columns"),
        ({"users": pl.DataFrame({"user": USERS}).to_pandas()}, "Give one of its columns"),
    ],
)
def test_a_bad_rule_is_named(ranker, rules, cause):
    with pytest.raises(pr.PrefrankError, match=cause):
        ranker.recommend(**rules)


def test_the_command_python_the_api_and_the_cluster_give_the_same_lists(ranker, run, tmp_path):  # noqa: F811
    pr.save(ranker, tmp_path / "shop.prefrank")
    api = TestClient(service(Served(ranker), None, rate=0))

    def flags(rules):
        for name, values in rules.items():
            if name in ("candidates", "exclude"):
                pl.DataFrame({"item": values}).write_csv(tmp_path / f"{name}.csv")
                values = [f"{name}.csv"]
            yield from (f"--{name.replace('_', '-')}={value}" for value in values)

    def from_the_api(route, key, ids, rules):
        for method, place in (("GET", "params"), ("POST", "json")):
            with silenced():
                answers = [api.request(method, route, **{place: {key: id, "top": 5} | rules}) for id in ids]
            yield pl.DataFrame([row for answer in answers for row in answer.json()["items"]])

    def check(expected, others):
        assert len(expected) > 3
        for found in others:
            assert found.drop("score", "user", strict=False).equals(
                expected.drop("score", "user", strict=False)
            )
            assert found["score"].to_numpy() == pytest.approx(expected["score"].to_numpy(), abs=1e-4)

    with Client(processes=False, n_workers=1, dashboard_address=None) as cluster:
        for at, rules in enumerate(RULES):
            users = [f"--user={user}" for user in USERS]
            printed = pl.read_csv(
                io.StringIO(run("recommend shop.prefrank --top 5", *users, *flags(rules)).out)
            )
            parts = pl.read_parquet(
                pr.recommend_on_cluster(ranker, cluster, tmp_path / str(at), USERS, 5, **rules)
            )
            check(
                ranker.recommend(USERS, 5, **rules),
                [printed, parts, *from_the_api("/recommend", "user", USERS, rules)],
            )
            printed = pl.read_csv(
                io.StringIO(run("similar shop.prefrank --top 5", ITEMS[7], *flags(rules)).out)
            )
            check(
                ranker.similar(ITEMS[7], 5, **rules),
                [printed, *from_the_api("/similar", "item", ITEMS[7:8], rules)],
            )


@pytest.mark.parametrize(
    "method", [pr.Sequence(), pr.Popular(), pr.Frequent(), pr.EASE()], ids=lambda x: x.name
)
@pytest.mark.parametrize("against", ["dislike", "Skipped", "item_returned"])
def test_what_everybody_turned_down_is_not_recommended(method, against):
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"i{item}", "like") for user in range(40) for item in rng.choice(8, 3, replace=False)
    ]
    rows += [(f"u{user}", "turnip", against) for user in range(1, 40)]
    ranker = method.fit(pl.DataFrame(rows, schema=["user", "item", "event"], orient="row"))
    assert (
        ranker.recommend(["u0", "nobody"], "all", unknown="popular").group_by("user").last()["item"].to_list()
        == ["turnip"] * 2
    )
    assert "turnip" not in ranker.recommend(["u1"], "all")["item"]


def test_frequent_counts_occasions_and_a_list_hides_purchases_but_not_views():
    events = [("tea", "purchase", day) for day in (1, 2, 3)] + [("jam", "purchase", 4), ("pot", "view", 5)]
    rows = [("ann", *row) for row in events] + [("bo", "mug", "view", day) for day in range(1, 9)]
    frame = pl.DataFrame(rows, schema=["user", "item", "event", "time"], orient="row")
    ranker = pr.Frequent().fit(frame)
    assert ranker.recommend(["ann"], include_rated=True)["item"].to_list() == ["tea", "jam", "pot", "mug"]
    assert ranker.recommend(["ann"])["item"].to_list() == ["pot", "mug"]
    assert pr.Popular().fit(frame, target_event="View").recommend(["ann"], 1)["item"].item() == "mug"
    with pytest.raises(pr.PrefrankError, match='no events of the type "cart"'):
        pr.Popular().fit(frame, target_event="cart")


def test_a_note_says_when_the_lists_hide_what_users_mostly_take(caplog):
    rows = [(f"u{user}", f"i{user + day % 2}", day) for user in range(9) for day in range(1, 11)]
    ranker = pr.Popular().fit(pl.DataFrame(rows, schema=["user", "item", "time"], orient="row"))
    caplog.set_level("INFO", "prefrank")
    ranker.recommend(include_rated=True)
    assert "repeat" not in caplog.text
    ranker.recommend()
    assert "100% was a repeat" in caplog.text


def test_unseen_candidates_take_their_place_among_equals_by_merit_and_then_by_id():
    merit = np.array([0.0, 0.5, -1.0, 0.0, 0.5, 0.0])
    crowd = Crowd(Ids(pl.Series(list("bdfhjl"))), merit, np.zeros(6), False)
    catalogue = Catalogue(crowd, Ids(pl.Series(list("aeiz"))))
    assert "".join(catalogue.ids.gather(np.argsort(catalogue.place))) == "djabehilzf"
