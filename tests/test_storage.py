import datetime
import json
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import prefrank as pr
from prefrank.core.messages import silenced
from prefrank.core.methods import METHODS
from prefrank.model_files.migrations import FORMAT_VERSION
from tests.models.make import later_fits, later_output, output, small_fits
from tests.personal.saved_models import is_fitted_again

FOLDER = Path(__file__).parent / "models"
SAVED = sorted(FOLDER.glob("v*/*.prefrank"))
LOOSE = pl.selectors.matches("^(probability|win|tie|loss)$")


def parts_of(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("prefrank").tobytes()), arrays


def rewrite(path, header, arrays, save=np.savez):
    with path.open("wb") as out:
        save(out, prefrank=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return path


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model.prefrank"


@pytest.mark.may_warn(
    "Too little links", "go in circles", "rest on only", "Among the judges", "not settled", "does not use"
)
def test_every_method_gives_the_same_output_after_a_save_and_load(tmp_path):
    for model in (method.fit(evidence) for method, evidence in (small_fits() | later_fits()).values()):
        pr.save(model, tmp_path / "model")
        loaded = pr.load(tmp_path / "model")
        assert loaded.method == model.method
        assert_frame_equal(output(loaded), output(model), check_exact=True)


def test_every_method_has_a_saved_model():
    assert {parts_of(path)[0]["method"] for path in SAVED} == set(METHODS)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
@pytest.mark.may_warn("Too little links", "taken as 0")
def test_the_models_of_every_release_open_and_give_their_recorded_output(path):
    assert_recorded(path)


def of_the_goal_next(model, table):
    """Flag the rows of ``output`` that come from the model of what comes next. It is the second goal."""
    lists = (table["rank"] == 1).cum_sum()
    is_next = lists.is_between(4, 6) | (
        (lists == 8 + (model.items.dtype == pl.String)) & (len(model.items) > 10)
    )
    return (is_next & table["rank"].is_not_null()) | (model.method.name == "sequence")


def assert_recorded(path):
    model, later = pr.load(path), path.with_suffix(".later.csv")
    for answers, record in [(output, path.with_suffix(".csv"))] + [(later_output, later)] * later.exists():
        found = answers(model)
        recorded = pl.read_csv(record, schema=found.schema)
        if is_fitted_again(path):
            found, recorded = (table.filter(~of_the_goal_next(model, found)) for table in (found, recorded))
        if isinstance(model, pr.Leaderboard):
            # Ranks and chances are worked out anew, and have come to allow for more of the errors.
            assert_frame_equal(found.select(LOOSE), recorded.select(LOOSE), abs_tol=0.05)
            found, recorded = (
                table.drop(LOOSE, pl.selectors.ends_with("_rank")) for table in (found, recorded)
            )
        assert_frame_equal(found, recorded, rel_tol=1e-3, abs_tol=1e-4)


def test_a_file_that_numpy_2_0_wrote_with_a_stray_member_opens(cases):
    path = cases / "files/saved-on-numpy-2.0.prefrank"
    assert zipfile.ZipFile(path).namelist()[0] == "allow_pickle.npy"
    assert len(output(pr.load(path))) > 2


def test_a_file_names_its_writer_and_any_part_from_a_newer_one_asks_for_an_upgrade(scratch):
    pr.save(pr.load(SAVED[0]), scratch)
    header, arrays = parts_of(scratch)
    assert (header["version"], header["writer"]) == (FORMAT_VERSION, pr.__version__)
    *parts, model = header["objects"]
    for change in (
        {"version": FORMAT_VERSION + 1},
        {"method": "oracle"},
        {"objects": [*parts, model | {"tag": "oracle"}]},
        {"objects": [*parts, model | {"fields": model["fields"] | {"omen": 1}}]},
    ):
        with pytest.raises(pr.PrefrankError, match=r"prefrank 99\.0.*Upgrade"):
            pr.load(rewrite(scratch, header | change | {"writer": "99.0"}, arrays))


@pytest.mark.parametrize("length", [3, 30, 35, 64, 900])
def test_a_model_that_is_cut_short_is_called_a_damaged_model(length, scratch):
    scratch.write_bytes(SAVED[0].read_bytes()[:length])
    with pytest.raises(pr.PrefrankError, match=r"is damaged .* the model"):
        pr.load(scratch)


@pytest.mark.parametrize(
    "ids",
    [
        pl.Series(["007", "7", "é\n"]),
        pl.Series([2**63 + 1, 10, 9], dtype=pl.UInt64),
        pl.Series([datetime.date(2020, 1, day) for day in (1, 2, 3)]),
    ],
)
def test_ids_come_back_in_their_type(ids, tmp_path):
    ranker = pr.ItemMean().fit(pr.read(pl.DataFrame({"user": ids, "item": ids, "rating": [1, 2, 3]})))
    pr.save(ranker, tmp_path / "model")
    assert_frame_equal(pr.load(tmp_path / "model").recommend(), ranker.recommend())


def test_missing_foreign_newer_and_repacked_files_each_get_their_own_error(tmp_path):
    header, arrays = parts_of(SAVED[0])
    np.savez(tmp_path / "foreign.npz", x=np.arange(3))
    (tmp_path / "cut").write_bytes(SAVED[0].read_bytes()[:900])
    for path, message in {
        tmp_path / "absent": "Cannot open",
        tmp_path / "foreign.npz": "not a prefrank model",
        tmp_path / "cut": "is damaged",
        rewrite(tmp_path / "newer", header | {"version": FORMAT_VERSION + 1}, arrays): "Upgrade prefrank",
        rewrite(tmp_path / "packed", header, arrays, np.savez_compressed): "repacked",
        rewrite(tmp_path / "pickled", header, dict.fromkeys(arrays, np.array([{}]))): "is damaged",
    }.items():
        with pytest.raises(pr.PrefrankError, match=message):
            pr.load(path)


def test_an_index_out_of_range_is_refused_before_a_kernel_sees_it(scratch):
    header, arrays = parts_of(FOLDER / "v1/multirank.prefrank")
    name = next(part for part in header["objects"] if part["class"] == "Ratings")["fields"]["item"]["array"]
    arrays[name][-1] = 10**6
    with pytest.raises(pr.PrefrankError, match="item is out of range"):
        pr.load(rewrite(scratch, header, arrays))


@settings(max_examples=150)
@given(st.sampled_from(SAVED), st.integers(0, 10**6))
def test_flipped_bits_are_noticed_or_harmless(scratch, path, seed):
    rng, content = np.random.default_rng(seed), bytearray(path.read_bytes())
    content[rng.integers(len(content))] ^= 1 << rng.integers(8)
    scratch.write_bytes(content)
    with suppress(pr.PrefrankError):
        assert_frame_equal(output(pr.load(scratch)), output(pr.load(path)), check_exact=True)


@settings(max_examples=400)
@given(st.sampled_from(SAVED), st.integers(0, 10**6))
def test_parts_that_do_not_fit_together_end_in_a_result_or_one_of_our_errors(scratch, path, seed):
    rng, (header, arrays) = np.random.default_rng(seed), parts_of(path)
    if rng.random() < 0.6:
        name = rng.choice(sorted(arrays))
        array = arrays[name]
        with np.errstate(invalid="ignore"):
            arrays[name] = [array[:-1], array[:0], array.ravel()[None], array.astype(np.int8)][
                rng.integers(4)
            ]
    else:
        parts = rng.choice(header["objects"])["fields"]
        parts[rng.choice(sorted(parts))] = [None, -1, "text", [], {"object": 0}][rng.integers(5)]
    with suppress(pr.PrefrankError), silenced():
        assert len(output(pr.load(rewrite(scratch, header, arrays))))


def test_a_save_that_is_killed_midway_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "model.prefrank"
    path.write_bytes(SAVED[0].read_bytes())
    script = (
        "import os, sys, zipfile, prefrank as pr\n"
        "model = pr.load(sys.argv[1])\n"
        "zipfile.ZipFile._write_end_record = lambda self: (self.fp.flush(), os.kill(os.getpid(), 9))\n"
        "pr.save(model, sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", script, FOLDER / "v1/borda.prefrank", path]).returncode == -9
    (draft,) = set(tmp_path.iterdir()) - {path}
    assert draft.stat().st_size > 0
    assert not zipfile.is_zipfile(draft)
    assert path.read_bytes() == SAVED[0].read_bytes()
