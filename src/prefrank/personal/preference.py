"""The answer to "does this user prefer A to B, and why?"."""

from dataclasses import dataclass, field
from html import escape

import polars as pl

from prefrank.core.messages import quoted
from prefrank.writing.display import aligned, compact, html_table
from prefrank.writing.text import inert


@dataclass(frozen=True, kw_only=True, eq=False)
class Answer:
    """A scorer's answer: the chance that A is preferred, a sentence on why, and a table of the reasons."""

    probability: float
    calibrated: bool
    explanation: str
    reasons: pl.DataFrame = field(default_factory=pl.DataFrame)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Preference(Answer):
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

    @property
    def summary(self) -> str:
        """The answer and its explanation, in words."""
        kind = "chance" if self.calibrated else "rough chance"
        question = f"{quoted(self.user)} prefers {quoted(self.a)} to {quoted(self.b)}"
        return f"The {kind} that {question} is {self.probability:.1%}. {self.explanation}"

    def __repr__(self) -> str:
        return "\n".join([inert(self.summary), *aligned(compact(self.reasons))])

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary)}</p>{html_table(compact(self.reasons))}"
