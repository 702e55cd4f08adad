"""A method is a frozen dataclass of settings. Checking, parsing and listing all follow from its fields."""

import inspect
import math
import textwrap
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from prefrank.core.aspects import Aspect
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.methods import Family
from prefrank.core.stored import Stored

Value = TypeVar("Value")
MethodClass = TypeVar("MethodClass", bound=type["Method"])

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}
_TYPE_WORDS = {bool: "true or false", int: "a whole number", float: "a number", NoneType: "none"}
_LARGEST_WHOLE = 2**63 - 1
_REFUSED = object()


def setting(
    default: Value,
    meaning: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    needs: tuple[str, ...] = (),
) -> Value:
    """Declare a field of a method. The bounds apply when the value is a number.

    Some settings count only with one of their ``needs``: a kind of evidence, or another setting's name=value.
    """
    limits = {"at least": at_least, "above": above, "at most": at_most}
    bounds = {word: bound for word, bound in limits.items() if bound is not None}
    return field(default=default, metadata={"meaning": meaning, "bounds": bounds, "needs": needs})


@dataclass(frozen=True)
class Setting:
    """One setting of a method: its name, default, meaning and allowed values."""

    name: str
    default: object
    meaning: str
    options: tuple[object, ...]
    """Each is a word, or one of the types bool, int, float and NoneType."""
    bounds: Mapping[str, float]
    needs: tuple[str, ...]

    @property
    def allowed(self) -> str:
        """The allowed values, in words."""
        limits = " and ".join(f"{word} {bound:,.13g}" for word, bound in self.bounds.items())
        words = [
            (_TYPE_WORDS[option] if isinstance(option, type) else str(option))
            + (f" ({limits})" if limits and option in (int, float) else "")
            for option in self.options
        ]
        return " or ".join(words)

    def checked(self, value: object, method: str) -> object:
        """Return the value as a plain Python object, or refuse it."""
        for option in self.options:
            plain = _as_option(value, option)
            if plain is not _REFUSED and self._within_bounds(plain):
                return plain
        raise PrefrankError(f"{method}: {self.name} must be {self.allowed}, not {quoted(value)}.")

    def parsed(self, text: str) -> object:
        """Return what ``--set name=text`` means, or the text itself for ``checked`` to judge."""
        word = text.strip().lower()
        if word in self.options:
            return word
        if NoneType in self.options and word == "none":
            return None
        if bool in self.options:
            return _TRUTHS.get(word, text)
        for number in (int, float):
            try:
                return number(word)
            except ValueError:
                continue
        return text

    def _within_bounds(self, value: object) -> bool:
        return not isinstance(value, int | float) or (
            value >= self.bounds.get("at least", -math.inf)
            and value > self.bounds.get("above", -math.inf)
            and value <= self.bounds.get("at most", math.inf)
        )


def _as_option(value: object, option: object) -> object:
    if isinstance(value, bool | np.bool_):
        return bool(value) if option is bool else _REFUSED
    if option is int and isinstance(value, Integral) and abs(int(value)) <= _LARGEST_WHOLE:
        return int(value)
    if option is float and isinstance(value, Real) and -1e300 < value < 1e300:  # type: ignore[operator]
        return float(value)
    if (option is NoneType and value is None) or (isinstance(value, str) and value == option):
        return value
    return _REFUSED


def _options(annotation: object) -> tuple[object, ...]:
    if get_origin(annotation) in (Union, UnionType):
        return tuple(option for part in get_args(annotation) for option in _options(part))
    return get_args(annotation) if get_origin(annotation) is Literal else (annotation,)


@cache
def _settings_of(method: type) -> dict[str, Setting]:
    hints = get_type_hints(method)

    def describe(item: Field[Any]) -> Setting:
        return Setting(item.name, item.default, options=_options(hints[item.name]), **item.metadata)

    seed, *own = fields(method)
    return {item.name: describe(item) for item in (*own, seed)}


@dataclass(frozen=True, kw_only=True)
class Method(Stored):
    """The settings of a method, checked when it is made. ``fit`` returns a separate, immutable result."""

    name: ClassVar[str]
    family: ClassVar[Family]
    takes: ClassVar[tuple[type, ...]]
    """The kinds of evidence that it can use."""
    honours: ClassVar[frozenset[Aspect]] = frozenset()
    """What it makes use of. ``account_for`` refuses or names whatever else the evidence has."""
    grid: ClassVar[Mapping[str, tuple[object, ...]]] = {}
    """The values that tuning tries for each setting."""

    seed: int = setting(0, "Seed of every random choice.", at_least=0)

    def __init_subclass__(cls) -> None:
        # A user's subclass may set a name too, but a file must load as our own class.
        is_ours = "name" in vars(cls) and cls.__module__.startswith("prefrank.")
        super().__init_subclass__(tag=cls.name if is_ours else "")

    def __post_init__(self) -> None:
        for name, spec in self.settings().items():
            object.__setattr__(self, name, spec.checked(getattr(self, name), self.name))

    @classmethod
    def settings(cls) -> Mapping[str, Setting]:
        """Describe each setting."""
        return _settings_of(cast(type, cls))

    @classmethod
    def from_text(cls, texts: Mapping[str, str]) -> Self:
        """Make the method from settings as they are typed on a command line."""
        known = cls.settings()
        values: dict[str, Any] = {}
        for typed, text in texts.items():
            name = setting_name(typed)
            if name not in known:
                raise PrefrankError(f"{cls.name} has no setting {quoted(typed)}. It has: {', '.join(known)}.")
            values[name] = known[name].parsed(text)
        return cls(**values)


def documented(method: MethodClass) -> MethodClass:
    """Add a method's settings to its docstring, so that ``help`` cannot fall behind them."""
    lines = [
        textwrap.fill(
            f"{spec.name}: {spec.meaning} Takes {spec.allowed}; the default is {spec.default!r}.",
            100,
            initial_indent=" " * 4,
            subsequent_indent=" " * 8,
        )
        for spec in method.settings().values()
    ]
    method.__doc__ = "\n".join([inspect.cleandoc(method.__doc__ or ""), "", "Args:", *lines])
    return method


def setting_name(typed: str) -> str:
    """Return the field that a name on the command line stands for, as min_overlap for Min-Overlap."""
    return typed.strip().lower().replace("-", "_")
