"""The small files in tests/cases, and the public data sets, read as they are."""

import logging

import pytest

import prefrank as pr


def rows(evidence):
    return evidence.table().rows()


def test_bad_rows_are_reported_together(cases):
    with pytest.raises(pr.PrefrankError) as error:
        pr.read(cases / "bad-rows.csv")
    lines = str(error.value).splitlines()
    assert [line.split("line ")[1].split(":")[0] for line in lines[:-1]] == ["6", "7", "8", "9"]
    assert '"modle_b" is neither side nor a tie' in lines[0]
    assert "--skip-bad-rows" in lines[-1]


def test_skipped_rows_are_counted_and_a_named_winner_stands(cases):
    with pytest.warns(pr.PrefrankWarning, match="Skipped 4 bad rows"):
        games = pr.read(cases / "bad-rows.csv", skip_bad_rows=True)
    assert pr.BradleyTerry(prior="none", advantage=False).fit(games).table()["score"][0] == pytest.approx(
        0.693147, abs=1e-5
    )


def test_a_header_alone_is_no_evidence(cases):
    with pytest.raises(pr.PrefrankError, match="No comparisons"):
        pr.read(cases / "header-only.csv")


@pytest.mark.may_warn('"NA" is read as a name')
def test_ids_are_text(cases):
    table = pr.read(cases / "ids.csv").table()
    assert set(table["user"]) == {"7", "007", "9007199254740992", "9007199254740993"}
    assert set(table["item"]) == {"10", "010", "NA"}


def test_conflicting_ratings_name_both_lines(cases):
    with pytest.raises(pr.PrefrankError, match=r"(?s)lines 2 and 8.*--duplicates"):
        pr.read(cases / "duplicates.csv")


@pytest.mark.parametrize(("rule", "rating"), [("first", 1), ("last", 5), ("mean", 3)])
def test_duplicates_are_settled_and_never_added_up(cases, rule, rating):
    found = rows(pr.read(cases / "duplicates.csv", duplicates=rule))
    assert len(found) == 6
    assert {("u1", "apple", rating), ("u2", "cocoa", 2)} <= set(found)


@pytest.mark.may_warn("bad row")
def test_missing_ratings_are_skipped_but_infinity_is_an_error(cases, caplog):
    with pytest.raises(pr.PrefrankError, match=r"^[^\n]*line 8: [^\n]*$"):
        pr.read(cases / "missing-ratings.csv")
    with caplog.at_level(logging.INFO, "prefrank"):
        assert len(pr.read(cases / "missing-ratings.csv", skip_bad_rows=True)) == 5
    assert "Skipped 2 rows with no rating" in caplog.text


def test_latin_1_with_semicolons_and_decimal_commas(cases):
    expected = [("u1", "crème", 4.5), ("u1", "thé; vert", 2), ("u2", "crème", 3.5), ("u2", "pâté", 1)]
    assert rows(pr.read(cases / "semicolons.csv")) == expected


@pytest.mark.parametrize(
    ("path", "summary"),
    [
        ("ml-1m/ratings.dat", "<1,000,209 ratings of 3,706 items by 6,040 users>"),
        ("ml-100k/u.data", "<100,000 ratings of 1,682 items by 943 users>"),
        ("jester/ratings.csv", "<363,209 ratings of 100 items by 5,000 users>"),
        ("arena/pair_counts.csv", "<1,670,250 comparisons of 129 items>"),
        ("llmfao/crowd-comparisons.csv", "<8,931 comparisons of 59 items>"),
        ("textbook/nascar.csv", "<36 rankings of 87 items>"),
        ("preflib/skaters.toc", "<9 rankings of 30 items>"),
    ],
)
def test_public_files_need_no_options(data, path, summary):
    assert repr(pr.read(data / path)) == summary
