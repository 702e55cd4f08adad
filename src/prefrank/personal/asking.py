"""The table of questions for one user."""

from numbers import Integral
from typing import Any

import polars as pl

from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.methods import method_option
from prefrank.evidence import Comparisons
from prefrank.personal.history import History
from prefrank.personal.lists.request import ListRequest
from prefrank.personal.lists.similar import rules_for_everybody
from prefrank.personal.model import PersonalModel
from prefrank.personal.questions import MAX_QUESTIONS, best_items, best_pairs
from prefrank.personal.updating import for_one_request


def questions_for(
    model: PersonalModel, user: object, count: int, candidates: Any, fitted: History | None = None
) -> pl.DataFrame:
    """Return ``item, gain``, or ``a, b, gain`` for a model of comparisons.

    For a model of new users, the ``fitted`` history says how well known each item is.
    """
    if not isinstance(count, Integral) or isinstance(count, bool) or not 1 <= count <= MAX_QUESTIONS:
        raise PrefrankError(
            f"The number of questions must be from 1 to {MAX_QUESTIONS:,}, not {quoted(count)}."
        )
    items, code = model.history.items, int(model.history.users.find([user])[0])
    everybody = fitted or model.history
    known = (everybody.user_counts + 0.5) / (len(everybody.users) + 1)
    if code < 0:
        note(f"The model does not know {quoted(user)}, so these are the questions for a new user.")
        model, code = for_one_request(model, None, None), 0
    state = model.scorer.uncertainty(code, model.history)
    if state is None:
        raise PrefrankError(
            f"{model.method.name} cannot tell what is worth asking a user. Use "
            f"{method_option('ordinal-factors')} or {method_option('sequence')}."
        )
    allowed = rules_for_everybody(model, ListRequest(candidates=candidates)).rules.allowed[: len(items)]
    own, games = model.history.items_of(code), model.history.evidence
    if state.log_odds is None:
        allowed[own] = False
        chosen, gain = best_items(state, known, allowed, int(count))
        table = pl.DataFrame({"item": items.take(chosen), "gain": gain})
    else:
        asked = own[:0], own[:0]
        if isinstance(games, Comparisons):
            asked = games.a[games.user == code], games.b[games.user == code]
        a, b, gain = best_pairs(state, known, allowed, asked, int(count))
        table = pl.DataFrame({"a": items.take(a), "b": items.take(b), "gain": gain})
    if table.is_empty():
        note(f"Nothing is left to ask {quoted(user)}.")
    return table
