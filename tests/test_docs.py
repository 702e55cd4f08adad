"""Run the commands and the Python of the README and the docs, on a copy of the examples.

A ``text`` block right after an ``sh`` block is its output. A ``console`` block is not run.
"""

import io
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from typer.main import get_command

import prefrank as pr
from prefrank.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n((?s:.*?))^```\n(?:\n```text\n((?s:.*?))^```)?", re.M)
STEP = re.compile(r"^cat > (\S+) <<'EOF'\n((?s:.*?))^EOF$|^prefrank (.*)", re.M)
WORD = re.compile(r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?|…|[^\s\d…]+")
OMITTED, ANY_WORD = "…", "<any>"
WIDTHS = (80, 1000)


class Terminal(io.BytesIO):
    def isatty(self):
        return True


class Messages(io.TextIOWrapper):
    """Shares the terminal with stdout, but gets no progress bars and no line breaks."""

    def isatty(self):
        return False


def examples(page):
    """Return the language, the code and the output shown, for each block that is run."""
    return [found.groups() for found in BLOCK.finditer(page.read_text("utf-8"))]


def run(arguments, width):
    screen = Terminal()
    out, err = (kind(screen, "utf-8", write_through=True) for kind in (io.TextIOWrapper, Messages))
    with (
        mock.patch.dict(os.environ, COLUMNS=str(width)),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main(shlex.split(arguments, comments=True))
    printed = screen.getvalue().decode()
    assert stop.value.code == 0, f"prefrank {arguments}\n{printed}"
    return printed


def run_block(block, width):
    """Write a block's files and run its commands. Return what each command printed."""
    printed = []
    for name, content, arguments in STEP.findall(block.replace("\\\n", " ")):
        if name:
            Path(name).write_text(content, "utf-8")
        else:
            printed.append(run(arguments, width))
    return printed


def same_word(shown, printed):
    try:
        numbers = [float(word.replace(",", "")) for word in (shown, printed)]
    except ValueError:
        return printed in (shown, ANY_WORD)
    return shown == printed or math.isclose(*numbers, rel_tol=0.02, abs_tol=0.01)


def without_timings(printed):
    lines, column = [], None
    for line in printed.splitlines():
        if column is not None and not line.startswith(("note:", "warning:")):
            line = line[:column] + re.sub(r"\S+", f" {ANY_WORD} ", line[column:], count=1)
        elif "  seconds" in line:
            column = line.index("seconds")
        lines.append(line)
    return lines


def matches(shown, printed):
    """Spacing does not count, … stands for any text, and a page may leave out any note or warning."""
    shown = WORD.findall(shown)
    ends = {0}  # Each is a number of shown words that the output so far can account for.
    for line in without_timings(printed):
        before = ends
        for word in WORD.findall(line):
            ends = ends | {at + 1 for at in ends if shown[at : at + 1] == [OMITTED]}
            ends = {
                at + (shown[at] != OMITTED)
                for at in ends - {len(shown)}
                if shown[at] == OMITTED or same_word(shown[at], word)
            }
        if line.startswith(("note:", "warning:")):
            ends = ends | before
    return any(shown[at:] in ([], [OMITTED]) for at in ends)


def check_block(block, shown):
    """The output may be that of all the commands or of the last, on a narrow terminal or a wide one."""
    for width in WIDTHS[:: -1 if "best_rank" in (shown or "") else 1]:
        printed = run_block(block, width)
        if shown is None or not printed or matches(shown, "".join(printed)) or matches(shown, printed[-1]):
            return len(printed)
    pytest.fail(f"{block}\nprints\n\n{''.join(printed)}\nand the page shows\n\n{shown}", pytrace=False)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.may_warn("go in circles", "look contrary")
def test_the_examples_of_a_page_run_and_print_what_it_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names, ran = {}, 0
    for language, block, shown in examples(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
            ran += 1
        else:
            ran += check_block(block, shown)
    assert ran


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("item score\noak 0.503\nelm -0.5", True),
        ("note: Read 3\ngames.\nitem score\noak 0.5\n…", True),
        ("item score\n…\nelm -0.5", True),
        ("item score\noak 0.5", False),
        ("item score\noak 0.6\nelm -0.5", False),
        ("item score\nelm 0.5\n…", False),
        ("note: Read 4 games.\n…", False),
        ("", False),
    ],
)
def test_output_is_compared_loosely_but_not_blindly(shown, is_right):
    assert matches(shown, "note: Read 3 games.\nitem    score\noak    0.5000\nelm   -0.5000\n") is is_right


def test_no_block_that_is_run_starts_a_server():
    blocks = [block for page in PAGES for language, block, _ in examples(page) if language == "sh"]
    assert [block for block in blocks if re.search(r"^prefrank (collect|serve) ", block, re.M)] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    def targets(page):
        found = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
        return {(page.parent / name).resolve() for name in found}

    assert [target for page in PAGES for target in targets(page) if not target.exists()] == []
    assert {page.resolve() for page in PAGES[1:]} <= targets(PAGES[0])


def test_every_link_to_a_section_finds_its_heading():
    def sections(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.M)
        return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}

    lost = [
        f"{page.name}: {name}#{section}"
        for page in PAGES
        for name, section in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8"))
        if section not in sections(page.parent / name if name else page)
    ]
    assert lost == []


def test_every_public_name_is_documented():
    page = (ROOT / "docs/interface.md").read_text("utf-8")
    assert [name for name in pr.__all__ if f"`{getattr(pr, name).__name__}`" not in page] == []


def test_every_command_and_option_is_documented():
    page = (ROOT / "docs/interface.md").read_text("utf-8")
    commands = get_command(app).commands
    options = {name for command in commands.values() for each in command.params for name in each.opts}
    names = [*commands, *(name for name in options if name.startswith("-"))]
    assert [name for name in names if not re.search(rf"`{name}[` ]", page)] == []


def test_the_examples_are_what_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "generate.py", tmp_path], check=True)
    written, shipped = (
        {path.name: path.read_text() for path in folder.glob("*.csv")}
        for folder in (tmp_path, ROOT / "examples")
    )
    assert written == shipped
