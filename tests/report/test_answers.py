"""The questions that a reader brings to a page."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prefrank as pr
from prefrank.report import leaderboard_page, matchups, recommendations_page
from prefrank.report.wording import without_advice

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = "#ranking tbody th"


def percentages(text):
    return [float(found) / 100 for found in re.findall(r"([\d.]+)%", text)]


def test_search_takes_the_closest_fits_and_the_arrow_shows_only_a_true_order(show):
    names = ["claude-3-20240229", "gpt-4o", "claude-2.1", "gpt-4", "llama-2"]
    rows = [(a, b, 30, 10) for at, a in enumerate(names) for b in names[at + 1 :]]
    board = pr.BradleyTerry().fit(pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b"], orient="row"))
    page = show(leaderboard_page(board))
    for typed, found, arrows in (
        ("claude-2", ["claude-2.1"], 1),
        ("2024 claude", ["claude-3-20240229"], 1),
        ("gpt", ["gpt-4o", "gpt-4"], 1),
        ("gpt4", ["gpt-4", "gpt-4o"], 0),
    ):
        page.get_by_label("Search items").fill(typed)
        assert page.locator(NAMES).all_text_contents() == found
        assert page.locator("#ranking [aria-sort]").count() == arrows
    page.locator("#ranking").get_by_role("button", name="Score").click()
    assert page.locator(NAMES).all_text_contents() == ["gpt-4o", "gpt-4"]
    page.get_by_label("Search pairs").fill("claude-2")
    assert page.locator("#pairs [data-page] tbody th").count() == 4


@pytest.mark.parametrize(("limit", "tolerance"), [(400, 0.0011), (3, 0.02)], ids=["small", "large"])
def test_any_two_items_have_a_win_a_draw_and_a_loss(show, monkeypatch, limit, tolerance):
    monkeypatch.setattr(matchups, "MAX_EXACT_ITEMS", limit)
    games = pl.read_csv(EXAMPLES / "league.csv")
    two = ["Brindlemouth", "Dunhollow"]
    board = pr.BradleyTerry().fit(
        games.filter(~pl.all_horizontal(pl.col("home_team", "away_team").is_in(two)))
    )
    page = show(leaderboard_page(board), width=360)
    for a, b in (two, two[::-1]):
        page.get_by_label("One item").fill(a[:5].lower())
        page.get_by_label("Another item").fill(b)
        said = page.inner_text("#chance output")
        expected = board.predict({"a": [a], "b": [b], "neutral": [True]}).select("win", "tie", "loss").row(0)
        assert said.startswith(f"{a} wins")
        assert percentages(said) == pytest.approx(expected, abs=tolerance)
    for part in ("#effects li", ".lead p"):
        win, draw, loss = percentages(page.locator(part).first.inner_text())
        assert (win + draw + loss, win > loss, draw > 0.1) == (pytest.approx(1, abs=0.002), True, True)


def test_the_chart_gives_figures_for_a_date_and_a_typed_name_adds_one_item(show):
    names = ["Oak", "Elm", "Ash", "Yew", "Spain", "Somalia", "South Africa", "South Korea"]
    games = [
        (a, b, 1 if year % 4 else 0, f"{year}-06-01")
        for year in range(1930, 2025, 3)
        for at, a in enumerate(names)
        for b in names[at + 1 :]
    ]
    frame = pl.DataFrame(games, ["a", "b", "outcome", "date"], orient="row")
    board = pr.Elo().fit(frame)
    page = show(leaderboard_page(board, scale="elo"), width=360)
    assert sum(year > "1900" for year in page.locator("#history text:not([dy])").all_text_contents()) >= 4
    page.get_by_label("Add an item to the chart").focus()
    page.keyboard.type("South Korea")
    page.keyboard.press("Enter")
    assert page.locator("#history .chosen button").all_text_contents() == [*names[:4], "South Korea"]
    page.locator("#history input").fill("1976-01-01")
    then = board.history(["South Korea"], scale="elo").filter(pl.col("time").dt.year() == 1975)
    assert re.match(
        rf"South Korea: {then['score'][-1]:.0f}, on 1975-06-01",
        page.inner_text(".readout li:last-child"),
    )
    page.locator("#history svg").click(position={"x": 50, "y": 50})
    assert page.locator("#history input").input_value().startswith("193")


def test_each_categorys_leader_is_named_and_shown_whatever_the_top(show):
    rows = [("all", "niche", 900, 100, "prose"), ("all", "twin", 505, 495, "prose")]
    rows += [("all", "niche", 100, 300, "code"), ("all", "twin", 200, 200, "code")]
    votes = pl.DataFrame(rows, ["a", "b", "wins_a", "wins_b", "topic"], orient="row")
    page = show(leaderboard_page(pr.BradleyTerry(advantage=False).fit(pr.read(votes, by="topic")), top=1))
    assert page.locator("#category-leaders > *").all_inner_texts() == [
        "prose",
        "all leads, but twin could be first.",
        "code",
        "niche is clearly first.",
    ]
    assert page.locator("#categories tbody th").all_text_contents() == ["all", "niche"]


def test_the_page_says_what_a_proxy_was_worth_and_whom_it_flatters(show):
    def games(strength, count):
        chance = 1 / (1 + np.exp(strength - strength[:, None]))
        rows = [
            (f"m{a}", f"m{b}", round(count * chance[a, b])) for a in range(12) for b in range(12) if a != b
        ]
        return pl.DataFrame(rows, ["winner", "loser", "weight"], orient="row").filter(pl.col("weight") > 0)

    truth = np.linspace(-1.5, 1.5, 12)
    board = pr.BradleyTerry().fit(games(truth, 12), proxy=games(truth + 2 * (np.arange(12) == 3), 500))
    page = show(leaderboard_page(board, labels={"m3": "Smooth talker"}))
    assert f"about {round(float(f'{board.proxy.worth:.2g}')):,} more" in page.inner_text("#proxy h2")
    assert "It flatters Smooth talker." in page.inner_text("#proxy p")
    assert page.locator("#effects").count() == 0


def test_each_attributes_levels_are_drawn(show):
    random = np.random.default_rng(0)
    colour, price = random.integers(3, size=(600, 2)), random.choice([100, 300], (600, 2))
    utility = np.array([0, 1.5, -1])[colour] - price / 200 + random.gumbel(size=(600, 2))
    options = {
        "task": np.repeat(np.arange(600), 2),
        "colour": np.array(["blue", "green", "red"])[colour.ravel()],
        "price": price.ravel(),
        "chosen": (utility == utility.max(axis=1, keepdims=True)).ravel() * 1,
    }
    board = pr.PlackettLuce().fit(pr.read(options, covariates=["colour", "price"]))
    page = show(leaderboard_page(board), width=360)
    labels = ["colour", "green", "blue", "red", "price", "100 more"]
    assert page.locator("#attributes tbody th").all_text_contents() == labels
    places = page.locator("#attributes i").evaluate_all(
        """marks => marks.map(mark => parseFloat(getComputedStyle(mark, "::after").left))"""
    )
    effect = dict(board.effects().select("name", "estimate").rows())
    expected = [effect["colour=green"], 0, effect["colour=red"], 100 * effect["price"]]
    assert np.corrcoef(places, expected)[0, 1] > 0.9999
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_every_reason_is_in_the_history_that_is_shown(show):
    page = show(recommendations_page(pr.EASE().fit(EXAMPLES / "ratings.csv"), ["u001", "u002"]))
    for person in page.locator(".person").all():
        reasons = set(person.locator(".offered small bdi").all_text_contents())
        assert reasons
        assert reasons <= set(person.locator(".own bdi").all_text_contents())
    assert "Others behind the list" in page.inner_text("main")


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("X is odd. To allow for that, use --set judges=weighted. prefrank judges lists them.", "X is odd."),
        (
            'X is odd. Use judges="weighted". The board\'s judges() lists them. It is rare.',
            "X is odd. It is rare.",
        ),
        ("They come last; --active-since chooses another date.", "They come last."),
        ("It is unused. Pass -c weight=NAME; -c weight= says that none does.", "It is unused."),
        ('It is odd. "a. --b x=1" never won.', 'It is odd. "a. --b x=1" never won.'),
    ],
)
def test_a_warning_on_a_page_names_no_option(message, kept):
    assert without_advice([message]) == [kept]
