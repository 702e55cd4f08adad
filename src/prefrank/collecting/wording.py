"""What a machine judge is asked, and how its reply is read."""

import re
from typing import NamedTuple

from prefrank.core.messages import PrefrankError, warn
from prefrank.core.spelling import option

_PLACEHOLDER = re.compile(r"\{(question|prompt|a|b)\}")
_ENTRIES = "[Entry A]\n{a}\n\n[Entry B]\n{b}\n\n"
_REQUEST = "{question}\nEnd your reply with a line that holds only your verdict: A, B or tie.\n"
_VERDICT = re.compile(r"(?<![^\W_])(?<!N/)(A|B|(?i:tie))(?![^\W_])")
_ARTICLE = re.compile(r"(?:^|[.!?:]\s)\W*A (?!(?:is|was|wins|has|seems|looks|appears)\b)[a-z]")
"""The A of "A good question", which names no entry."""


class Comparison(NamedTuple):
    """The texts of one call. ``prompt`` is what both entries answer, if anything."""

    question: str
    prompt: str
    a: str
    b: str

    def filled(self, template: str) -> str:
        """Return the template with these texts in it. Braces within an entry stay as they are."""
        return _PLACEHOLDER.sub(lambda found: getattr(self, found[1]), template)


def checked_template(template: str | None, *, has_question: bool, has_prompts: bool) -> str:
    """Return the user's template if it shows what it must, or else the default one."""
    if template is None:
        opening = "Compare two answers to this prompt.\n\n[Prompt]\n{prompt}" if has_prompts else None
        return f"{opening or 'Compare two entries.'}\n\n{_ENTRIES}{_REQUEST}"
    used = _PLACEHOLDER.findall(template)
    if not {"a", "b"} <= set(used):
        raise PrefrankError("The template must hold {a} and {b}, where the two entries go.")
    if has_question and "question" not in used:
        raise PrefrankError(f"The template has no {{question}}. Add it, or leave out {option('question')}.")
    if "prompt" in used and not has_prompts:
        raise PrefrankError("The template holds {prompt}, but the entries have no prompts. Take it out.")
    if has_prompts and "prompt" not in used:
        warn("The template has no {prompt}, so the judge does not see what the entries answer.")
    return template


def last_line(text: str) -> str:
    """Return the last line that is not blank."""
    return text.strip().rpartition("\n")[2].strip()


def verdict_of(reply: str) -> str | None:
    """Return "a", "b" or "tie" if the last line names exactly one of them."""
    line = last_line(reply)
    named = {word.lower() for word in _VERDICT.findall(line)}
    return named.pop() if len(named) == 1 and not _ARTICLE.search(line) else None
