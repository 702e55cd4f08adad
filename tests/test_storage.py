import numpy as np
import pytest

import prefrank as pr
from prefrank import storage
from prefrank.methods import METHODS, method_class


@pytest.mark.parametrize("name", METHODS)
def test_every_method_ranks_the_same_after_a_save_and_load(name, cases, tmp_path):
    personal = METHODS[name].family == "personal"
    model = method_class(name)().fit(pr.read(cases / ("signed-scale.csv" if personal else "ties.csv")))
    pr.save(model, tmp_path / "model")
    before, after = (
        one.recommend() if personal else one.table() for one in (model, pr.load(tmp_path / "model"))
    )
    assert before.height
    assert after.equals(before)


def test_a_damaged_model_is_refused_or_unchanged(cases, tmp_path):
    board, path = pr.BradleyTerry().fit(pr.read(cases / "ties.csv")), tmp_path / "model"
    pr.save(board, path)
    whole = path.read_bytes()
    for at in np.random.default_rng(0).integers(len(whole), size=60):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                loaded = pr.load(path)
            except pr.PrefrankError:
                continue
            assert loaded.table().equals(board.table())


def test_foreign_and_newer_files_are_named(cases, tmp_path, monkeypatch):
    with pytest.raises(pr.PrefrankError, match="not a prefrank model"):
        pr.load(cases / "ties.csv")
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", 2)
        pr.save(pr.BradleyTerry().fit(pr.read(cases / "ties.csv")), tmp_path / "model")
    with pytest.raises(pr.PrefrankError, match="Upgrade"):
        pr.load(tmp_path / "model")
