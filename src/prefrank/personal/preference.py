"""The answer to "does this user prefer A to B, and why?"."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """A scorer's answer: the chance that A is preferred, a sentence on why, and a table of the reasons."""

    probability: float
    calibrated: bool
    explanation: str
    reasons: pl.DataFrame = field(default_factory=pl.DataFrame)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Preference(Verdict):
    """Whether ``user`` prefers item ``a`` to item ``b``.

    ``probability`` can be read as a frequency only if ``calibrated``. ``reasons`` lists the neighbours who
    voted, or the user's own items that weigh most, for the methods that can tell.
    """

    user: object
    a: object
    b: object

    @property
    def preferred(self) -> object | None:
        """The item that the user more likely prefers, or None if it is a toss-up."""
        if self.probability == 0.5:
            return None
        return self.a if self.probability > 0.5 else self.b

    def __repr__(self) -> str:
        kind = "chance" if self.calibrated else "rough chance"
        answer = f"The {kind} that {self.user!r} prefers {self.a!r} to {self.b!r} is {self.probability:.1%}."
        return f"{answer} {self.explanation}" + ("" if self.reasons.is_empty() else f"\n{self.reasons}")
