"""From a command's SOURCE and options to evidence, methods and fitted models."""

from typing import Any

from prefrank.cli.options import Describing, Fitting
from prefrank.cli.reading import Reading, assignments, evidence_in
from prefrank.core.messages import PrefrankError, note, warn
from prefrank.core.methods import METHODS, Family, default_method, method_class
from prefrank.core.settings import setting_name
from prefrank.model_files import is_model, load

_OF_ANY_FILE = ("encoding", "skip_bad_rows")
_NO_FEATURES = Describing()
_COMMANDS = {
    "personal": "recommend, similar, or compare with --user",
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


def features_in(describing: Describing, reading: Reading, items: Any, users: Any) -> dict[str, Any]:
    """Read the files of features, as the arguments of ``fit``. The known ids help to find their own."""
    from prefrank.reading.builders.features import as_features

    sides = ("item", describing.item_features, items), ("user", describing.user_features, users)
    return {
        f"{noun}_features": as_features(
            path, noun, items if ids is None else ids, reading.encoding, reading.skip_bad_rows
        )
        for noun, path, ids in sides
        if path is not None
    }


def fitted(
    source: str,
    family: Family | None,
    reading: Reading,
    fitting: Fitting,
    describing: Describing = _NO_FEATURES,
) -> Any:
    """Fit the evidence in a file, after checking the method's name and settings."""
    named_method(family, fitting, describing)
    return fitted_to(evidence_in(source, reading, family), family, fitting, reading, describing)


def fitted_to(
    evidence: Any,
    family: Family | None,
    fitting: Fitting,
    reading: Reading,
    describing: Describing = _NO_FEATURES,
) -> Any:
    """Fit evidence. If nothing says which family, only ratings and events get a personal model."""
    method = named_method(family, fitting, describing)
    if method is None:
        is_personal = evidence.kind in ("ratings", "events") or (
            describing.files and evidence.users is not None
        )
        method = configured(
            default_method(family or ("personal" if is_personal else "leaderboard"), evidence), fitting
        )
    if describing.user_features and evidence.users is None:
        raise PrefrankError(
            "The evidence names no users, so it has no use for --user-features. Leave it out."
        )
    features = features_in(describing, reading, evidence.items, evidence.users) if describing.files else {}
    if describing.target_event is not None:
        if method.family != "personal":
            raise PrefrankError(f"{method.name} makes a leaderboard, so leave out --target-event.")
        features["target_event"] = describing.target_event
    return method.fit(evidence, threads=fitting.threads, **features)


def named_method(family: Family | None, fitting: Fitting, describing: Describing = _NO_FEATURES) -> Any:
    """Return the method that the options name, with its settings, or None."""
    if not fitting.method:
        return None
    if len(fitting.method) > 1:
        raise PrefrankError("Give --method once. To set several methods side by side, use evaluate.")
    method = configured(fitting.method[0], fitting)
    _check_family(method.name, family)
    if describing.user_features and method.family != "personal":
        raise PrefrankError(
            f"{method.name} makes a leaderboard, which uses no features of users. Leave them out."
        )
    return method


def model_in(
    source: str,
    family: Family,
    reading: Reading,
    fitting: Fitting,
    reads_more: bool = False,
    describing: Describing = _NO_FEATURES,
) -> Any:
    """Open a saved model, or fit one. ``reads_more`` says that the reading options serve another file too."""
    if not is_model(source):
        return fitted(source, family, reading, fitting, describing)
    if fitting.settings or fitting.seed is not None:
        raise PrefrankError(f"{source} is a saved model, so --set and --seed cannot change it. Fit it again.")
    if describing.target_event is not None:
        raise PrefrankError(f"{source} is a saved model, so --target-event cannot change it. Fit it again.")
    if not reads_more and any(value for key, value in vars(reading).items() if key not in _OF_ANY_FILE):
        raise PrefrankError(f"{source} is a saved model, so leave out the options for reading evidence.")
    model: Any = load(source)
    if fitting.method and fitting.method != [model.method.name]:
        raise PrefrankError(
            f"{source} was fitted by {model.method.name}. Leave out --method, or fit it again."
        )
    _check_family(model.method.name, family, "Fit the evidence again, with --method")
    note(f"Opened a model fitted by {model.method.name}.")
    for text in getattr(model, "warnings", ()):
        warn(text)
    if describing.files:
        return model.with_features(
            **features_in(describing, reading, model.history.items, model.history.users)
        )
    return model


def _check_family(name: str, wanted: Family | None, remedy: str = "Here use") -> None:
    family = METHODS[name].family
    if wanted not in (None, family):
        able = ", ".join(other for other, entry in METHODS.items() if entry.family == wanted)
        raise PrefrankError(f"{name} is a {family} method, for {_COMMANDS[family]}. {remedy} one of: {able}.")
