"""Making a study, or bringing one up to date with the command that resumes it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefrank.core.messages import PrefrankError, counted, note, some_of, warn
from prefrank.core.spelling import option
from prefrank.reading.builders.entries import study_entries
from prefrank.study.entry import Entry
from prefrank.study.file import StudyFile
from prefrank.study.store import Settings, Study


@contextmanager
def set_up(file: StudyFile, items: Any, encoding: str | None, **settings: Any) -> Iterator[Study]:
    """Create or resume a study, and yield it to be given judges. An error leaves the file as it was."""
    if settings["question"] is not None and not settings["question"].strip():
        raise PrefrankError(f'The question is empty. Leave {option("question")} out for "Which is better?"')
    path = file.path
    if items is None and not path.exists():
        raise PrefrankError(
            f"There is no study {path} yet. To start one, give its entries with {option('items')}."
        )
    entries = [] if items is None else study_entries(items, encoding)
    with file.prepared() as database:
        study = Study(database)
        earlier = {entry.name for entry in study.entries() if not entry.withdrawn}
        earlier_judges = study.judges()
        study.configure(**settings)
        check_shown(entries, study.settings())
        changes = study.add_entries(entries)
        if not earlier_judges:
            _check_new(study)
        answers = Counter(entry.prompt for entry in study.entries())
        if lone := [entry.prompt for entry in entries if answers[entry.prompt] == 1]:
            warn(f"A prompt with only one answer is never shown: {some_of(lone, len(lone), 3)}.")
        yield study
        if earlier_judges:
            added = [judge.name for judge in study.judges()[len(earlier_judges) :] if judge.role == "judge"]
            _remark_on_resuming(study, path, changes | {"judges": added})
        owners = set[str]().union(*(entry.owners() for entry in study.entries()))
        if kept := [x.name for x in study.judges() if x.role == "judge" and x.name.casefold() in owners]:
            note(
                f"These judges have entries of their own, and are not shown them: {some_of(kept, len(kept))}."
            )
        if entries and (unlisted := sorted(earlier - {entry.name for entry in entries})):
            note(
                f"Not among these entries, but still in the study: {some_of(unlisted, len(unlisted))}. The "
                "organiser's page can withdraw them."
            )


def check_shown(entries: list[Entry], settings: Settings) -> None:
    """Refuse entries of which a judge would see nothing at all."""
    hidden = [entry for entry in entries if entry.prompt or settings.blind]
    if bare := [entry.name for entry in hidden if not (entry.text or entry.link or entry.files)]:
        fault = f"Judges see no names, and there is no text, file or link for {some_of(bare, len(bare))}."
        # A model may well answer some prompt with nothing.
        if len(bare) == len(hidden):
            raise PrefrankError(f'{fault} Give them one, in a column "text", "file" or "link".')
        warn(f"{fault} They are shown as empty.")


def _check_new(study: Study) -> None:
    answers = Counter(entry.prompt for entry in study.entries())
    if max(answers.values(), default=0) < 2:
        what = "No prompt has two answers" if any(answers) else "A study needs at least two entries"
        raise PrefrankError(f"{what}, so there is nothing to pair. Give more with {option('items')}.")


def _remark_on_resuming(study: Study, path: Path, changes: dict[str, list[str]]) -> None:
    closed = " It is closed; the organiser's page can open it again." * study.settings().closed
    note(f"Resumed {path}, which has {counted(study.pairs.total_votes(), 'vote')}.{closed}")
    remarks = {
        "judges": (note, "New judges: {}."),
        "added": (note, "New entries: {}."),
        "replaced": (note, "Changed, and replaced since they have no votes yet: {}."),
        "kept": (
            warn,
            "Changed after they were judged, so judges still see the old ones: {}. Rename them to add them.",
        ),
    }
    for kind, (say, text) in remarks.items():
        if names := list(dict.fromkeys(changes[kind])):
            say(text.format(some_of(names, len(names))))
