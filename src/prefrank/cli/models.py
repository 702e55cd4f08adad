"""From a command's SOURCE and options to evidence, methods and fitted models."""

from typing import Any

from prefrank.cli.options import Fitting
from prefrank.cli.reading import Reading, assignments, evidence_in
from prefrank.core.messages import PrefrankError, note, warn
from prefrank.core.methods import METHODS, Family, default_method, method_class
from prefrank.core.settings import setting_name
from prefrank.model_files import is_model, load

_OF_ANY_FILE = ("encoding", "skip_bad_rows")
_COMMANDS = {
    "personal": "recommend, or compare with --user",
    "leaderboard": "leaderboard, next, or compare without --user",
}


def configured(name: str, fitting: Fitting, without: frozenset[str] = frozenset()) -> Any:
    """Make a method with the settings of ``--set`` and ``--seed``."""
    texts = {key: value for key, value in assignments(fitting.settings, "--set") if key not in without}
    return method_class(name).from_text(texts | ({} if fitting.seed is None else {"seed": str(fitting.seed)}))


def several_configured(names: list[str], fitting: Fitting) -> list[Any]:
    """Make each method with the settings that it has. One that none of them has is an error."""
    keys = frozenset(key for key, _ in assignments(fitting.settings, "--set"))
    own = [{k for k in keys if setting_name(k) in method_class(n).settings()} for n in names]
    known = frozenset[str]().union(*own)
    return [configured(name, fitting, known - mine) for name, mine in zip(names, own, strict=True)]


def fitted(source: str, family: Family | None, reading: Reading, fitting: Fitting) -> Any:
    """Fit the evidence in a file. Without a family or a method, only ratings get a personal model."""
    if len(fitting.method or ()) > 1:
        raise PrefrankError("Give --method once. To set several methods side by side, use evaluate.")
    name = (
        fitting.method[0] if fitting.method else default_method(family, "") if family == "personal" else None
    )
    method = None if name is None else configured(name, fitting)
    if name is not None:
        _check_family(name, family)
    evidence = evidence_in(source, reading)
    if method is None:
        family = family or ("personal" if evidence.kind == "ratings" else "leaderboard")
        method = configured(default_method(family, evidence.kind), fitting)
    return method.fit(evidence, threads=fitting.threads)


def model_in(
    source: str, family: Family, reading: Reading, fitting: Fitting, reads_more: bool = False
) -> Any:
    """Open a saved model, or fit one. ``reads_more`` says that the reading options serve another file too."""
    if not is_model(source):
        return fitted(source, family, reading, fitting)
    if fitting.settings or fitting.seed is not None:
        raise PrefrankError(f"{source} is a saved model, so --set and --seed cannot change it. Fit it again.")
    if not reads_more and any(value for key, value in vars(reading).items() if key not in _OF_ANY_FILE):
        raise PrefrankError(f"{source} is a saved model, so leave out the options for reading evidence.")
    model = load(source)
    if fitting.method and fitting.method != [model.method.name]:
        raise PrefrankError(
            f"{source} was fitted by {model.method.name}. Leave out --method, or fit it again."
        )
    _check_family(model.method.name, family, "Fit the evidence again, with --method")
    note(f"Opened a model fitted by {model.method.name}.")
    for text in getattr(model, "warnings", ()):
        warn(text)
    return model


def _check_family(name: str, wanted: Family | None, remedy: str = "Here use") -> None:
    family = METHODS[name].family
    if wanted not in (None, family):
        able = ", ".join(other for other, entry in METHODS.items() if entry.family == wanted)
        raise PrefrankError(f"{name} is a {family} method, for {_COMMANDS[family]}. {remedy} one of: {able}.")
