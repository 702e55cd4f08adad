import re
from pathlib import Path

import pytest

import prefrank as pr

PAGE = (Path(__file__).parents[2] / "docs/input.md").read_text("utf-8")
SHAPES = re.findall(r"^```(csv|json|pgn)(?: --(\w+))?\n(.*?)^```", PAGE, re.M | re.S)


@pytest.mark.parametrize(("suffix", "option", "content"), SHAPES, ids=[shape[2][:25] for shape in SHAPES])
@pytest.mark.may_warn("no finite maximum", "rest on only", "one rater")
def test_each_shape_of_the_manual_puts_oak_first(suffix, option, content, tmp_path):
    (path := tmp_path / f"file.{suffix}").write_text(content, encoding="utf-8")
    evidence = pr.read(path, **({option: True} if option else {}))
    table = (pr.PlackettLuce if evidence.kind == "rankings" else pr.BradleyTerry)().fit(evidence).table()
    assert table["item"][0] == "oak"
    assert set(table["item"]) <= {"oak", "elm", "ash", "yew"}
