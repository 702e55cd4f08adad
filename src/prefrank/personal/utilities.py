"""What a model of utilities can answer: each user's weights, a line-up's shares, and lists of products."""

import os
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, note
from prefrank.core.methods import method_option
from prefrank.core.spelling import option
from prefrank.evidence import Choices, Ids
from prefrank.evidence.choices import Attribute
from prefrank.evidence.features import Features
from prefrank.numerics.threads import spans
from prefrank.personal.features.attributes import Attributes
from prefrank.personal.history import Crowd, History
from prefrank.personal.lists.request import as_ids, find_users
from prefrank.personal.lists.rules import IdTable
from prefrank.personal.model import Model, PersonalModel
from prefrank.personal.scorer import Scorer
from prefrank.reading import Reader, read_options
from prefrank.reading.builders.options import OptionTable

_USERS_IN_A_BLOCK = 256
_NAME_HEADERS = ("product", "name", "label", "option", "item")


@dataclass(frozen=True, eq=False)
class UtilityScorer(Scorer):
    """Scores that are linear in each user's weights, which lie in the span of ``basis``.

    ``design`` has a row for each item that is ranked.
    """

    basis: Floats
    design: Floats

    @abstractmethod
    def weights(self, users: Codes) -> tuple[Floats, Floats]:
        """Return these users' weights, and their errors."""

    @abstractmethod
    def shares(self, design: Floats, starts: Offsets, user: Codes) -> Floats:
        """Return each option's chance of being picked, by its set's user or, for −1, by anybody."""


def design_rows(options: Choices | OptionTable, rows: Offsets, size: int) -> Floats:
    """Return a row for each of these options: a 1 for any item, and then its covariates."""
    design = np.zeros((len(rows), size))
    design[:, size - options.covariates.shape[1] :] = options.covariates[rows]
    if options.item is not None:
        design[np.arange(len(rows)), options.item[rows]] = 1
    return design


def utilities_of(model: PersonalModel, users: Iterable[object] | None) -> pl.DataFrame:
    """Return ``user, term, estimate, se``."""
    scorer, history = _scorer(model, "has no utilities"), model.history
    codes = np.arange(len(history.users), dtype=np.int32)
    if users is not None:
        codes = find_users(history, as_ids(users).unique(maintain_order=True))
    effects = [name for attribute in model.option_attributes for name in attribute.effect_names]
    terms = pl.Series([*history.items.text, *effects], dtype=pl.String)
    blocks = [scorer.weights(codes[span]) for span in spans(len(codes), _USERS_IN_A_BLOCK) or [slice(0)]]
    estimate, se = (np.concatenate(parts).ravel() for parts in zip(*blocks, strict=True))
    user = history.users.take(np.repeat(codes, len(terms)))
    term = terms.gather(np.arange(len(se)) % len(terms))
    return pl.DataFrame({"user": user, "term": term, "estimate": estimate, "se": se})


def shares_of(model: PersonalModel, source: Any, reader: Reader) -> pl.DataFrame:
    """Return the options' own columns, and ``share``."""
    scorer, options = _scorer(model, "gives no shares"), _options(model, source, reader)
    user = np.full(len(options.own), -1, dtype=np.int32)
    if options.user is not None:
        user = find_users(model.history, options.user)
    order, starts = options.sets()
    design = design_rows(options, order, len(scorer.basis))
    return options.with_shares(order, scorer.shares(design, starts, user[order[starts[:-1]]]))


def chances_of_picks(model: PersonalModel, tasks: Choices) -> Floats:
    """Return each option's chance of being its user's pick, in tasks that are coded as the fitted ones."""
    scorer = _scorer(model, "gives no shares")
    assert tasks.user is not None
    design = design_rows(tasks, np.arange(len(tasks.chosen)), len(scorer.basis))
    return scorer.shares(design, tasks.starts, tasks.user)


def for_candidates(model: Model, candidates: Any) -> tuple[Model, Any]:
    """Take a table or a path for products, if options have attributes. Leave other candidates as they are."""
    if isinstance(candidates, list | tuple):
        is_table = bool(candidates) and isinstance(candidates[0], dict)
    else:
        is_table = isinstance(candidates, str | os.PathLike | dict) or hasattr(candidates, "columns")
    if is_table and model.option_attributes:
        return over_products(model, candidates, Reader())
    return model, candidates


def over_products(model: Model, source: Any, reader: Reader) -> tuple[Model, IdTable]:
    """Return a model whose items are the products in a table, for its lists alone, and the candidates."""
    scorer, options = _scorer(model, "ranks no products"), _options(model, source, reader)
    evidence = model.history.evidence
    assert isinstance(evidence, Choices)
    names = _product_names(options, model.option_attributes)
    products, (code,) = Ids.encode(names)
    first = np.unique(code, return_index=True)[1]
    design = design_rows(options, np.arange(len(code)), len(scorer.basis))
    if (clash := (design != design[first][code]).any(axis=1)).any():
        raise PrefrankError(
            f"Different products share the name {products.name_some(np.unique(code[clash]))}. Give each its "
            'own, in a column "product".'
        )
    scorer = replace(scorer, design=design[first])
    shares = scorer.shares(scorer.design, np.array([0, len(first)]), np.array([-1], dtype=np.int32))
    history = History(replace(evidence, items=products, item=None), Crowd(products, shares, shares, False))
    cells = options.own[first].select(pl.col(pl.String), pl.selectors.numeric().cast(pl.String))
    attributes = Attributes().overwritten_by(Features(products, cells, "candidates", True), products)
    return replace(model, scorer=scorer, history=history, attributes=attributes), IdTable(options.user, names)


def _product_names(options: OptionTable, attributes: tuple[Attribute, ...]) -> pl.Series:
    """Take a column that is headed as a name, or else the first text that differs in each row."""
    others = options.own.drop([each.name for each in attributes], strict=False)
    free = [column for column in others if not column.has_nulls()]
    for word in _NAME_HEADERS:
        for column in (x for x in free if x.name.strip().lower() == word):
            # One item may stand in several products, at different prices.
            if word != "item" or options.user is not None or column.is_unique().all():
                return column
    for column in free:
        if options.user is None and column.dtype == pl.String and column.is_unique().all():
            return column
    note(f'{option("candidates")} has no column "product" with a name in each row, so rows are numbered.')
    return pl.int_range(1, len(options.own) + 1, eager=True)


def _options(model: PersonalModel, source: Any, reader: Reader) -> OptionTable:
    return read_options(source, model.option_attributes, model.history.items or None, reader)


def _scorer(model: PersonalModel, lack: str) -> UtilityScorer:
    if not isinstance(model.scorer, UtilityScorer):
        raise PrefrankError(
            f"{model.method.name} {lack}. Fit the evidence with {method_option('mixed-logit')}."
        )
    return model.scorer
