import re
import shlex
from pathlib import Path

import pytest

import prefrank as pr

PAGE = (Path(__file__).parents[2] / "docs/input.md").read_text("utf-8").partition("## Optional roles")[0]
SHAPES = re.findall(r"\| (`[^`|]+`(?: `[^`|]+`)+)(?: with `(.*)`)? \|$", PAGE, re.MULTILINE)


@pytest.mark.parametrize(("rows", "options"), SHAPES, ids=[rows[1:25] for rows, _ in SHAPES])
@pytest.mark.filterwarnings("ignore::prefrank.PrefrankWarning")
def test_each_shape_of_the_manual_puts_oak_first(rows, options, tmp_path):
    (path := tmp_path / "file.csv").write_text("\n".join(re.findall("`(.+?)`", rows)), encoding="utf-8")
    arguments = {word[2:]: True for word in shlex.split(options) if word.startswith("--")}
    for role, name in re.findall(r"-c (\w+)=(\w+)", options):
        arguments.setdefault("columns", {}).setdefault(role, []).append(name)
    evidence = pr.read(path, **arguments)
    if evidence.kind == "choices":
        assert evidence.table().filter(chosen=1)["item"].to_list() == ["oak"]
    else:
        table = pr.BradleyTerry().fit(evidence).table()
        assert table["item"][0] == "oak"
        assert set(table["item"]) <= {"oak", "elm", "ash", "yew"}
