from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prefrank as pr
from tests.personal.saved_models import answers

MODELS = Path(__file__).parents[1] / "models"
SAVED = sorted(MODELS.glob("v*-personal/*.prefrank"))


def test_there_is_a_saved_model_of_each_method_for_events():
    assert {pr.load(path).method.name for path in SAVED} >= {"sequence", "popular", "ease"}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_gives_its_recorded_answers(path):
    found = answers(path.stem, pr.load(path))
    recorded = pl.read_csv(path.with_suffix(".answers.csv"), schema=found.schema)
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
