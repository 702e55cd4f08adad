from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from tests.personal.saved_models import answers, fits, is_fitted_again

MODELS = Path(__file__).parents[1] / "models"
SAVED = sorted(MODELS.glob("v*-personal/*.prefrank"))


def test_there_is_a_saved_model_of_each_method_for_events():
    assert {pr.load(path).method.name for path in SAVED} >= {"sequence", "popular", "ease"}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_gives_its_recorded_answers(path):
    found = answers(path.stem, pr.load(path))
    recorded = pl.read_csv(path.with_suffix(".answers.csv"), schema=found.schema)
    if is_fitted_again(path):
        # The leaders stay. The rest of what comes next is a new fit's, and the popular list is as recorded.
        assert set(found["item"][:2]) == set(recorded["item"][:2])
        is_next = ~pl.int_range(pl.len()).is_between(5, 9)
        if path.stem.startswith("sequence"):
            method, evidence = fits()[path.stem]
            assert_frame_equal(
                found.filter(is_next), answers(path.stem, method.fit(evidence)).filter(is_next)
            )
        else:
            is_next &= ~pl.int_range(pl.len()).is_between(20, 30)
        assert_frame_equal(found.filter(~is_next), recorded.filter(~is_next), rel_tol=1e-3, abs_tol=1e-4)
        return
    # An update follows today's rules, which move popularity, so only its items are as recorded.
    is_updated = pl.int_range(pl.len()).is_between(15, 19)
    masked = pl.when(~is_updated).then(pl.col("^(score|because)$")).name.keep()
    found, recorded = found.with_columns(masked), recorded.with_columns(masked)
    assert_frame_equal(found, recorded, rel_tol=1e-3, abs_tol=1e-4)


def test_a_model_of_the_first_release_has_the_newer_answers_or_says_why_not():
    ranker = pr.load(MODELS / "v1/large-ordinal-factors.prefrank")
    table = ranker.recommend([ranker.users[0], "nobody"], 2, goal="next", why=True, unknown="popular")
    assert (len(table), len(ranker.similar("i01")), len(ranker.next_questions(ranker.users[0]))) == (
        4,
        10,
        10,
    )
    with pytest.raises(pr.PrefrankError, match=r"only its users' events.*fit it again"):
        ranker.updated([("new", "i01", 5)])
