"""``ask``: a leaderboard from the verdicts of a program."""

import hashlib
import json
import math
import os
import tempfile
from collections.abc import Callable
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from prefrank.collecting.judges import CommandJudge, FunctionJudge
from prefrank.collecting.rounds import Rounds
from prefrank.collecting.setup import set_up
from prefrank.collecting.wording import checked_template
from prefrank.core.messages import PrefrankError, quoted, some_of, warn
from prefrank.core.spelling import option
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.methods.bradley_terry import BradleyTerry
from prefrank.study.file import StudyFile
from prefrank.study.store import Judge, Study
from prefrank.writing.files import check_writable

_MAX_PARALLEL = 256
_MAX_BUDGET = 10**9


def ask(
    items: Any = None,
    judge: Callable[..., str] | str | None = None,
    study: str | os.PathLike[str] | None = None,
    *,
    name: str = "machine",
    question: str | None = None,
    template: str | None = None,
    budget: int | None = None,
    parallel: int = 1,
    timeout: float = 600,
    encoding: str | None = None,
    seed: int = 0,
) -> Leaderboard:
    """Have a program compare entries, each pair in both orders, and return the leaderboard.

    Args:
        items: The entries, as ``collect`` takes them. They may be left out if the study has them.
        judge: A function from the whole text of a comparison to a reply, a function of the two entries'
            texts, or a shell command that reads the whole text from stdin. The reply's last line must name
            exactly one of ``A``, ``B`` and ``tie``.
        study: The file that keeps the votes, so that the same call resumes. Without it, nothing is kept.
        name: The judge's name in the study.
        question: What the judge is asked. By default, "Which is better?"
        template: The whole text, with ``{a}`` and ``{b}``, and perhaps ``{question}`` and ``{prompt}``.
        budget: The most calls, counting retries and earlier runs. By default, 20 for each entry or 200 for
            each model.
        parallel: How many calls run at once.
        timeout: The seconds after which a command's call counts as failed.
        encoding: For entries that are not UTF-8, UTF-16 or Windows-1252.
        seed: The seed by which the pairs are chosen.

    Returns:
        The study's leaderboard. If people have voted in it, that is theirs, with the machine as a proxy.
    """
    if study is None and items is None:
        raise PrefrankError("ask needs the entries, or a study that holds them.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.db") if study is None else Path(study)
        settings = {"budget": budget, "parallel": parallel, "timeout": timeout, "seed": seed}
        have_judged(path, items, judge, name, question, template, encoding, **settings)
        return BradleyTerry().fit(path)


def have_judged(
    path: Path,
    items: Any,
    judge: object,
    name: str,
    question: str | None,
    template: str | None,
    encoding: str | None,
    *,
    budget: Any,
    parallel: Any,
    timeout: Any,
    seed: Any,
) -> None:
    """Create or resume a study, and fill it with a machine's votes. The arguments are those of ``ask``."""
    _check_whole("budget", 2 if budget is None else budget, 2, _MAX_BUDGET)
    _check_whole("parallel", parallel, 1, _MAX_PARALLEL)
    _check_whole("seed", seed, 0, 2**63)
    if not (isinstance(timeout, Real) and 0 < float(timeout) < math.inf):
        raise PrefrankError(f"{option('timeout')} must be a number of seconds, not {quoted(timeout)}.")
    if not (isinstance(judge, str) or callable(judge)):
        raise PrefrankError(f"The judge must be a function or a command, not {quoted(repr(judge))}.")
    machine = CommandJudge(judge, float(timeout)) if isinstance(judge, str) else FunctionJudge(judge)
    if not machine.takes_a_template and (template, question) != (None, None):
        raise PrefrankError("A function of the two entries sees no question or template. Leave them out.")
    check_writable(path)
    with closing(StudyFile(path)) as file:
        with set_up(file, items, encoding, question=question) as opened:
            has_prompts = bool(opened.entries()[0].prompt)
            text = checked_template(template, has_question=question is not None, has_prompts=has_prompts)
            if has_prompts and not machine.takes_a_template:
                warn("A function of the two entries does not see their prompt. One of the whole text does.")
            _check_entries(opened)
            joined = _joined(opened, name, [machine.description, text, opened.settings().question])
        Rounds(file, joined, machine, text, budget and int(budget), int(parallel), int(seed)).run()


def _check_whole(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise PrefrankError(f"{option(name)} must be from {least} to {most:,}, not {quoted(value)}.")


def _check_entries(study: Study) -> None:
    if study.settings().closed:
        raise PrefrankError("The study is closed. Open it again on the organiser's page.")
    contents = [(entry.name, study.content(entry.id)) for entry in study.entries() if not entry.withdrawn]
    # A Word document is kept beside its own text.
    with_files = {
        name: bool(content["text"])
        for name, content in contents
        if any(suffix != ".docx" for _, suffix in content["files"])
    }
    if textless := [name for name, has_text in with_files.items() if not has_text]:
        raise PrefrankError(
            f"A machine judge is given only text, and there is none for {some_of(textless, len(textless))}. "
            'Give it in a column "text", or in .txt, .md or .docx files.'
        )
    if with_files:
        warn(f"The judge is given the text, but not the files, of {some_of(with_files, len(with_files))}.")


def _joined(study: Study, name: str, recipe: list[str]) -> Judge:
    """Find or add the judge. Only a digest of its setup is kept, because a command may hold an API key."""
    judge = study.machine(name)
    if judge.excluded:
        raise PrefrankError(
            f"The organiser has excluded the votes of {quoted(name)}. Use another {option('name')}."
        )
    digest = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()
    if not study.pairs.vote_count(judge.id):
        study.start_afresh(judge.id, digest)
    elif study.recipe(judge.id) != digest:
        warn(
            f"{quoted(name)} began with another program, question or template, and the new votes join the "
            f"old. To keep two judges apart, give each its own {option('name')}."
        )
    if judge.name.casefold() in {entry.name.casefold() for entry in study.entries()}:
        warn(f"{quoted(name)} also judges its own entries, and models tend to favour their own.")
    return judge
