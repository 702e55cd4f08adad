"""Run the commands and the Python of the README and the docs, on a copy of the examples."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import prefrank as pr
from prefrank.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(line):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line, comments=True)[1:])
    assert stop.value.code == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.may_warn("go in circles")
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, ran = {}, 0
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
            ran += 1
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("prefrank "):
                run(line)
                ran += 1
    assert ran


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    def targets(page):
        found = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
        return {(page.parent / name).resolve() for name in found}

    assert [target for page in PAGES for target in targets(page) if not target.exists()] == []
    assert {page.resolve() for page in PAGES[1:]} <= targets(PAGES[0])


def test_every_public_name_is_documented():
    page = (ROOT / "docs/interface.md").read_text("utf-8")
    assert [name for name in pr.__all__ if f"`{getattr(pr, name).__name__}`" not in page] == []


def test_the_examples_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "generate.py", tmp_path], check=True)
    written, shipped = (
        {path.name: path.read_text() for path in folder.glob("*.csv")}
        for folder in (tmp_path, ROOT / "examples")
    )
    assert written == shipped
