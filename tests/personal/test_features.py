"""Features of items and users, on ratings by people who each like one genre."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from prefrank.evidence import Ids
from prefrank.reading.builders.features import as_features

GENRES = ["comedy", "horror", "western"]
FILMS = pl.DataFrame(
    {"item": [f"f{n:02}" for n in range(45)], "genre": GENRES * 15, "year": range(1970, 2015)}
)
PEOPLE = pl.DataFrame({"user": [f"u{n:03}" for n in range(150)], "club": GENRES * 50})
NEW_FILMS = pl.DataFrame({"item": [f"new {genre}" for genre in GENRES], "genre": GENRES, "year": 2015})
KNOWN = Ids.encode(pl.Series(["1", "2", "café"]))[0]


def simulated_ratings():
    rng, cells = np.random.default_rng(0), PEOPLE.join(FILMS, how="cross", maintain_order="left_right")
    is_fan = (cells["club"] == cells["genre"]).to_numpy()
    rating = np.clip(np.round(2.3 + 2 * is_fan + rng.normal(0, 0.6, len(cells))), 1, 5)
    rated = rng.random(len(cells)) < np.where(is_fan, 0.55, 0.15)
    return cells.select("user", "item", rating=rating).filter(rated)


RATINGS = simulated_ratings()


@pytest.fixture(scope="module", params=["like", "next", "events"])
def fitted(request):
    """A ranker with both kinds of feature, and the goal to ask it for."""
    features = {"item_features": FILMS, "user_features": PEOPLE}
    if request.param == "events":
        return pr.Sequence().fit(RATINGS.drop("rating"), **features), "next"
    return pr.OrdinalFactors(sweeps=20).fit(RATINGS, **features), request.param


def share_of_own_genre(table, films):
    table = table.join(PEOPLE, on="user").join(films, on="item")
    return (table["club"] == table["genre"]).mean()


def test_a_new_item_joins_without_a_refit_and_goes_to_its_fans(fitted, tmp_path):
    ranker, goal = fitted
    later = ranker.with_features(item_features=NEW_FILMS)
    assert (
        share_of_own_genre(later.recommend(top=1, candidates=NEW_FILMS["item"], goal=goal), NEW_FILMS) > 0.9
    )
    assert_frame_equal(later.recommend(candidates=FILMS["item"], goal=goal), ranker.recommend(goal=goal))
    assert set(
        later.similar("new horror", top=3).join(FILMS, left_on="similar", right_on="item")["genre"]
    ) == {"horror"}
    pr.save(later, tmp_path / "model")
    assert_frame_equal(pr.load(tmp_path / "model").recommend(goal=goal), later.recommend(goal=goal))


def test_a_user_with_only_features_gets_the_list_of_their_peers(fitted):
    ranker, goal = fitted
    later = ranker.with_features(user_features=pl.DataFrame({"user": GENRES, "club": GENRES}))
    table = later.recommend(GENRES, top=3, goal=goal).join(FILMS, on="item")
    assert table["user"].to_list() == table["genre"].to_list()


def test_an_item_that_is_only_in_the_features_of_a_fit_is_ranked():
    ranker = pr.OrdinalFactors(sweeps=20).fit(
        RATINGS, item_features=pl.concat([FILMS, NEW_FILMS], how="vertical_relaxed")
    )
    assert share_of_own_genre(ranker.recommend(top=1, candidates=NEW_FILMS["item"]), NEW_FILMS) > 0.9


def test_row_order_the_kind_of_table_and_a_numbers_unit_change_nothing():
    other = FILMS.reverse().with_columns(pl.col("year") * 4 - 100, pl.col("genre").str.to_uppercase())
    indexed = pd.DataFrame(other.to_dict(as_series=False)).set_index("item")
    first, second = (pr.Sequence().fit(RATINGS, item_features=x).recommend() for x in (FILMS, indexed))
    assert_frame_equal(first, second)


def test_a_note_says_how_each_column_is_read(caplog):
    films = FILMS.with_columns(
        title=pl.format("Film {} ({})", "item", "year"),
        code="#" + pl.col("item"),
        tags=pl.col("genre") + "|x",
    )
    with caplog.at_level(logging.INFO, "prefrank"):
        pr.Sequence().fit(RATINGS.head(300), item_features=films)
    assert "genre: 3 tags; year: a number; title: the year in a title; tags: 3 tags" in caplog.text
    assert 'all different: "code"' in caplog.text


@pytest.mark.parametrize(
    ("method", "features", "message"),
    [
        (pr.EASE(), FILMS, "cannot use features"),
        (pr.Sequence(), NEW_FILMS, "No item in the table is in the evidence"),
        (pr.Sequence(), FILMS.select("item"), "has only ids"),
        (pr.Sequence(), FILMS.select("item", kind=pl.lit("film")), "no feature by which"),
        (
            pr.Sequence(),
            FILMS.vstack(FILMS.head(1).with_columns(pl.col("year") + 1)),
            "two different numbers",
        ),
    ],
)
def test_unusable_features_are_refused_with_the_cause(method, features, message):
    with pytest.raises(pr.PrefrankError, match=message):
        method.fit(RATINGS, item_features=features)


def test_a_model_without_features_cannot_place_new_items():
    with pytest.raises(pr.PrefrankError, match="fitted without features"):
        pr.Popular().fit(RATINGS).with_features(item_features=NEW_FILMS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1::Up::a|b\n2::Down::NA", {"1": ("Up", "a|b"), "2": ("Down", None)}),
        ("genre,movieId\nwar,2\nspy,1\nwar,1", {"1": ("spy|war",), "2": ("war",)}),
        (",item,genre\n0,1.0,war\n1,2.0,spy", {"1": ("war",), "2": ("spy",)}),
        ("id,sku,genre\n7,1,war\n8,2,spy", {"1": ("7", "war"), "2": ("8", "spy")}),
        ("item,genre\n cafe\u0301 ,war\n\nitem,genre\n1,spy", {"1": ("spy",), "café": ("war",)}),
    ],
    ids=["no header", "a row for each tag", "from pandas", "two kinds of id", "untidy"],
)
def test_a_file_of_features_is_read_as_other_files_are(text, expected, tmp_path):
    (tmp_path / "features.csv").write_text(text, "utf-8")
    features = as_features(tmp_path / "features.csv", "item", KNOWN)
    assert dict(zip(features.ids.values, features.cells.rows(), strict=True)) == expected


def test_a_bad_row_is_named_by_its_line_or_skipped(tmp_path):
    (tmp_path / "features.csv").write_text("item,genre\n1,war\n,spy\n2,war")
    with pytest.raises(pr.PrefrankError, match=r"line 3: .* is empty"):
        as_features(tmp_path / "features.csv", "item", KNOWN)
    with pytest.warns(pr.PrefrankWarning, match="Skipped 1 bad row"):
        features = as_features(tmp_path / "features.csv", "item", KNOWN, skip_bad_rows=True)
    assert features.cells["genre"].to_list() == ["war", "war"]


def titled(films):
    words = {"comedy": "Funny 笑", "horror": "Night of 鬼", "western": "Dusty 马"}
    return films.select(
        "item", title=pl.format("The {} no. {} ({})", pl.col("genre").replace(words), "item", "year")
    )


def embedded(films):
    centres = np.random.default_rng(0).normal(size=(3, 80))
    noise = np.random.default_rng(len(films)).normal(size=(len(films), 80))
    return films.select("item", vector=centres[[GENRES.index(genre) for genre in films["genre"]]] + noise)


@pytest.mark.parametrize("described", [titled, embedded])
@pytest.mark.parametrize("method", [pr.Sequence(), pr.OrdinalFactors(sweeps=20)], ids=lambda x: x.name)
def test_titles_and_vectors_place_a_new_item(method, described, tmp_path):
    rows = RATINGS.drop("rating") if method.name == "sequence" else RATINGS
    pr.save(method.fit(rows, item_features=described(FILMS)), tmp_path / "model")
    later = pr.load(tmp_path / "model").with_features(item_features=described(NEW_FILMS))
    assert share_of_own_genre(later.recommend(top=1, candidates=NEW_FILMS["item"]), NEW_FILMS) > 0.85


@pytest.mark.parametrize(
    ("last", "cause"), [("[0.5]", "but one has 1"), ("[0.5, null]", "missing or huge number")]
)
def test_a_bad_vector_is_refused_by_the_name_of_its_column(last, cause):
    films = FILMS.select("item", vector=pl.Series([f"[{n / 7}, 1.5]" for n in range(44)] + [last]))
    with pytest.raises(pr.PrefrankError, match=f'"vector" holds vectors of 2 numbers.*{cause}'):
        pr.Sequence().fit(RATINGS, item_features=films)
