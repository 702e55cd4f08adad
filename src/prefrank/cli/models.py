"""From a command's SOURCE and options to evidence, methods and fitted models."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from prefrank.cli.options import Describing, Fitting, Informing, Reading, assignments
from prefrank.core.messages import PrefrankError, note, quoted, warn
from prefrank.core.methods import METHODS, Family, default_method, method_class
from prefrank.core.settings import setting_name
from prefrank.evidence import Evidence, Ids
from prefrank.model_files import is_model, load
from prefrank.reading import Reader
from prefrank.reading.builders.features import as_features
from prefrank.reading.schema.where import conditions_of

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard

_OF_ANY_FILE = ("encoding", "skip_bad_rows")
_OF_FIXTURES = ("column", "dates", "by", "where", *_OF_ANY_FILE)
_COMMANDS = {
    "personal": "recommend, similar, or compare with --user",
    "leaderboard": "leaderboard, next, or compare without --user",
}


@dataclass(frozen=True)
class ModelSource:
    """A file of evidence or a saved model, with the options that say how to read and fit it."""

    path: str
    reading: Reading
    fitting: Fitting
    new: str | None = None
    informing: Informing = field(default_factory=Informing)
    describing: Describing = field(default_factory=Describing)
    default: str | None = None
    """The method that is fitted if none is named. Without one, the evidence decides."""
    has_fixtures: bool = False
    found_columns: set[str] = field(default_factory=set)

    @cached_property
    def is_saved(self) -> bool:
        """Whether the file is a model."""
        return is_model(self.path)

    @cached_property
    def _saved(self) -> Any:
        return load(self.path)

    @property
    def family(self) -> Family | None:
        """The family of the saved model, or of the method that is named."""
        name = self._saved.method.name if self.is_saved else (self.fitting.method or [""])[0]
        return METHODS[name].family if name in METHODS else None

    def reader(self, family: Family | None = None) -> Reader:
        """Where there are several files, each ``-c`` and ``--where`` applies to those with its column."""
        is_shared = self.new is not None or self.has_fixtures
        return self.reading.reader(family, self.found_columns if is_shared else None)

    def fixture_reader(self) -> Reader:
        """Return the reader of games to come, or of a line-up of options."""
        return self.reading.only(*_OF_FIXTURES).reader(None, self.found_columns)

    def check_columns(self) -> None:
        """Once all the files are read, refuse a column that none of them has."""
        if (reader := self.reader()).found_columns is None:
            return
        filtered = (condition.column for condition in conditions_of(reader.where))
        for name in chain(*reader.request().given.values(), filtered):
            if name not in self.found_columns:
                raise PrefrankError(f"No file that was read has a column {quoted(name)}. Check its spelling.")

    def method(self, family: Family | None) -> Any:
        """Return the method that is named, with its settings, or None."""
        name, *others = self.fitting.method or (self.default,)
        if others:
            raise PrefrankError("Give --method once. To set several methods side by side, use evaluate.")
        if name is None:
            return None
        method = configured(name, self.fitting)
        _check_family(method.name, family)
        if self.describing.user_features and method.family != "personal":
            raise PrefrankError(
                f"{method.name} makes a leaderboard, which uses no features of users. Leave them out."
            )
        return method

    def evidence(self, family: Family | None) -> Evidence:
        """Read the file, after checking the method's name and settings."""
        self.method(family)
        return self.reader(family).evidence(self.path)

    def features(self, items: Ids, users: Ids | None) -> dict[str, Any]:
        """Read the files of features, as the arguments of ``fit``. The known ids help to find their own."""
        of_a_board = self.informing.item_features
        sides = (
            ("item", self.describing.item_features if of_a_board is None else of_a_board, items),
            ("user", self.describing.user_features, items if users is None else users),
        )
        return {
            f"{noun}_features": as_features(
                path, noun, ids, self.reading.encoding, self.reading.skip_bad_rows
            )
            for noun, path, ids in sides
            if path is not None
        }

    def model(self, family: Family, evidence: Evidence | None = None) -> Any:
        """Open the model or fit one. ``evidence`` is the file, if the caller has read it already."""
        if self.is_saved:
            return self._opened(family)
        return self.fitted(self.evidence(family) if evidence is None else evidence, family)

    def fitted(self, evidence: Evidence, family: Family | None) -> Any:
        """Fit evidence. If nothing says which family, only ratings and events get a personal model."""
        describing, informing = self.describing, self.informing
        is_personal = evidence.kind in ("ratings", "events") or (describing.files and evidence.users)
        method = self.method(family) or configured(
            default_method(family or ("personal" if is_personal else "leaderboard"), evidence), self.fitting
        )
        if describing.user_features and evidence.users is None:
            raise PrefrankError(
                "The evidence names no users, so it has no use for --user-features. Leave it out."
            )
        roster = getattr(evidence, "roster", None)
        items = roster.players if roster else evidence.items
        arguments = self.features(items, evidence.users)
        if method.family == "personal":
            arguments["target_event"] = describing.target_event
        elif describing.target_event is not None:
            raise PrefrankError(f"{method.name} makes a leaderboard, so leave out --target-event.")
        else:
            arguments["proxy"] = None if informing.proxy is None else self._proxy(informing.proxy, items)
            arguments["proxy_judge"] = informing.proxy_judge or None
        return method.fit(evidence, threads=self.fitting.threads, **arguments)

    def board(self) -> "Leaderboard":
        """Open or fit a leaderboard, and give it any newer games."""
        board = self.after(self.model("leaderboard"), self.new)
        self.check_columns()
        return board

    def after(self, board: "Leaderboard", games: Evidence | str | None) -> "Leaderboard":
        """Return the board after newer games, if there are any."""
        from prefrank.leaderboard.board import Leaderboard
        from prefrank.leaderboard.fixtures import updated

        return board if games is None else Leaderboard(updated(board.posterior, games, self.reader()))

    def newer_rows(self, ranker: Any) -> Evidence:
        """Read the file of ``--new`` for a personal model. It may be one person's own export."""
        from prefrank.personal.model import reader_like

        return reader_like(ranker, self.reader("personal")).evidence(self.new, of_one_person=True)

    def for_newcomers(self, ranker: Any) -> Any:
        """Return a ranker of the users of ``--new``, if that is given."""
        if self.new is None:
            return ranker
        newcomers = self.newer_rows(ranker)
        self.check_columns()
        return ranker.for_new_users(newcomers, threads=self.fitting.threads)

    def ranker_and_user(self, fitted: Any, user: str | None) -> tuple[Any, object]:
        """Return a personal model, and the user who is named or else the only one in ``--new``."""
        ranker = self.for_newcomers(fitted)
        if user is None and len(ranker.users) > 1:
            raise PrefrankError(f"{self.new} holds {len(ranker.users):,} users. Name one with --user.")
        return ranker, ranker.users[0] if user is None else user

    def _proxy(self, path: str, items: Ids) -> Any:
        from prefrank.leaderboard.methods.proxy_boards import proxy_standings

        if is_model(path):
            return ModelSource(path, Reading(), Fitting()).model("leaderboard")
        if self.reading.where or self.reading.at:
            note(
                "--where and --at do not apply to the proxy. To cut it too, fit it first and give the model."
            )
        # The proxy may have any shape, so only the columns that it has too are taken from the options.
        reader = self.reading.only("column", "dates", *_OF_ANY_FILE).reader("leaderboard", set())
        return proxy_standings(path, items, reader)

    def _opened(self, family: Family) -> Any:
        path, fitting, describing = self.path, self.fitting, self.describing
        of_a_fit = {
            "features or a proxy": family == "leaderboard" and bool(self.informing or describing.files),
            "--set and --seed": bool(fitting.settings) or fitting.seed is not None,
            "--target-event": describing.target_event is not None,
        }
        for options, is_given in of_a_fit.items():
            if is_given:
                raise PrefrankError(f"{path} is a saved model, so {options} cannot change it. Fit it again.")
        of_other_files = (*_OF_ANY_FILE, *_OF_FIXTURES * self.has_fixtures)
        if self.new is None and self.reading != self.reading.only(*of_other_files):
            raise PrefrankError(f"{path} is a saved model, so leave out the options for reading evidence.")
        model, name = self._saved, self._saved.method.name
        if fitting.method and fitting.method != [name]:
            raise PrefrankError(f"{path} was fitted by {name}. Leave out --method, or fit it again.")
        _check_family(name, family, "Fit the evidence again, with --method")
        terms = model.posterior.terms if family == "leaderboard" else None
        unfitted = [f"--by {self.reading.by}"] if self.reading.by and not (terms and terms.categories) else []
        if terms is not None:
            unfitted += [
                f"--covariate {x}" for x in self.reading.covariate or () if x not in terms.covariates
            ]
        if unfitted:
            raise PrefrankError(f"{path} was fitted without {unfitted[0]}. Leave it out, or fit it again.")
        note(f"Opened a model fitted by {name}.")
        for text in getattr(model, "warnings", ()):
            warn(text)
        if describing.files:
            return model.with_features(**self.features(model.history.items, model.history.users))
        return model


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


def _check_family(name: str, wanted: Family | None, remedy: str = "Here use") -> None:
    family = METHODS[name].family
    if wanted not in (None, family):
        able = ", ".join(other for other, entry in METHODS.items() if entry.family == wanted)
        raise PrefrankError(f"{name} is a {family} method, for {_COMMANDS[family]}. {remedy} one of: {able}.")
