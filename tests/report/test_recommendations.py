"""The page of ``recommend --report``, in Chromium."""

from pathlib import Path

import polars as pl
import pytest

import prefrank as pr
from experiments.simulated.shop import simulate_shop
from prefrank.report import recommendations_page

RATINGS = simulate_shop(users=80, items=70, ratings=1200).table()
HOSTILE = '<img src=x onerror="alert(1)"></li>{{ 7 * 7 }}'
HEBREW = "הסרט 2"


@pytest.fixture(scope="module")
def ranker():
    return pr.EASE(penalty=20.0).fit(RATINGS)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_a_users_favourites_stand_beside_their_list_and_its_reasons(show, ranker):
    user = RATINGS["user"].mode().min()
    page, own = show(recommendations_page(ranker, [user], 5), 1280), RATINGS.filter(user=user)
    expected, rating = ranker.recommend([user], 5, why=True), dict(own.select("item", "rating").rows())
    assert texts(page, ".offered li > bdi") == expected["item"].to_list()
    assert texts(page, ".offered small bdi") == expected["because"].explode().to_list()
    best, worst = (texts(page, f".own ul:nth-of-type({n}) bdi") for n in (1, 2))
    assert [rating[item] for item in best] == own["rating"].top_k(8).sort(descending=True).to_list()
    assert [rating[item] for item in worst] == own["rating"].sort().head(3).to_list()
    assert texts(page, ".own li span")[0] == f"rated {own['rating'].max():g}"
    left, right = (page.locator(part).bounding_box() for part in (".own", ".offered"))
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    assert page.locator("#cap, #cut").count() == 0


def test_the_caps_are_stated_and_the_users_range_from_short_histories_to_long(show, ranker):
    page, sizes = show(recommendations_page(ranker, top="all")), dict(RATINGS["user"].value_counts().rows())
    shown = [sizes[user] for user in texts(page, ".person h2 bdi")]
    assert (len(shown), shown[0], shown[-1]) == (30, min(sizes.values()), max(sizes.values()))
    assert f"30 of the {len(sizes)} users" in page.inner_text("#cap")
    assert "first 50 items" in page.inner_text("#cut")
    assert page.locator("#user-1 .offered li").count() == 50
    page.locator("nav a").last.click()
    assert 0 <= round(page.locator("#user-30").bounding_box()["y"]) < 800


def test_names_stay_text_keep_their_order_and_fit_a_phone(show, ranker):
    labels = {item: (HOSTILE, HEBREW, "x" * 300)[at % 3] for at, item in enumerate(ranker.items)}
    users = [*ranker.users[:4], HOSTILE]
    page = show(recommendations_page(ranker, users, title=HOSTILE, unknown="popular", labels=labels), 390)
    assert page.locator("img").count() == 0
    assert page.inner_text("h1") == texts(page, ".person h2 bdi")[-1] == HOSTILE
    assert set(texts(page, "li bdi")) == set(labels.values())
    assert "popular list" in page.inner_text("#user-5")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    labels = {item: f"{HEBREW}{at}" for at, item in enumerate(ranker.items)}
    page = show(recommendations_page(ranker, [RATINGS["user"].mode().min()], 1, labels=labels), 1280)
    starts = [reason.bounding_box()["x"] for reason in page.locator("small bdi").all()]
    assert len(starts) > 1
    assert starts == sorted(starts)


def test_events_show_the_latest_with_their_days_and_counts(show):
    rows = [
        ("a", "x", "2024-03-01"),
        ("a", "y", "2024-03-02"),
        ("a", "x", "2024-03-05"),
        ("b", "z", "2024-03-03"),
    ]
    ranker = pr.Popular().fit(pl.DataFrame(rows, schema=["user", "item", "time"], orient="row"))
    page = show(recommendations_page(ranker, candidates=["x", "y"]))
    assert texts(page, "#user-1 .own li") == ["x ×2, 2024-03-05", "y 2024-03-02"]
    assert "Nothing is left" in page.inner_text("#user-1 .offered")
    assert "gives no reasons" in page.inner_text(".lead")


def test_a_long_history_also_shows_its_habits_or_its_latest_ratings(show):
    log = pl.DataFrame({"user": "a", "item": list("xxxyyabcdefghi"), "time": range(1, 15)})
    page = show(recommendations_page(pr.Popular().fit(log)))
    assert texts(page, ".own ul:last-of-type li") == ["x ×3", "y ×2"]
    page = show(recommendations_page(pr.Popular().fit(log[5:].with_columns(rating=15 - pl.col("time")))))
    assert texts(page, ".own ul:last-of-type li") == ["i rated 1", "h rated 2", "g rated 3"]


def test_an_item_that_is_offered_again_is_not_given_as_its_own_reason(show):
    ranker = pr.Sequence().fit([("a", "x"), ("a", "y"), ("b", "y"), ("b", "z")])
    page = show(recommendations_page(ranker, ["a"], candidates=["x"], include_rated=True))
    assert texts(page, ".offered li") == ["x in their history"]


def test_comparisons_show_how_often_each_item_was_chosen(show):
    games = pl.DataFrame({"user": list("aaabb"), "winner": list("xxyzw"), "loser": list("yzzwx")})
    page = show(recommendations_page(pr.OrdinalFactors(sweeps=1).fit(games), ["a"]))
    assert texts(page, ".own li") == ["x chosen 2 of 2", "y chosen 1 of 2", "z chosen 0 of 2"]


def test_a_model_of_the_first_release_shows_what_it_has(show):
    ranker = pr.load(Path(__file__).parents[1] / "models/v1/large-ordinal-factors.prefrank")
    page = show(recommendations_page(ranker, ranker.users[:1], goal="next"))
    assert texts(page, "h3") == ["Some of their items", "Others behind the list", "Recommended"]
    assert page.locator(".offered li").count() == 10
