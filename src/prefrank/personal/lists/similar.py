"""Lists of the items that are most like an item."""

from dataclasses import replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, note, some_of, warn
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.contenders import Scores
from prefrank.personal.lists.request import CodedRules, ListRequest, as_ids, coded_rules
from prefrank.personal.lists.top import TopLists, top_lists
from prefrank.personal.model import PersonalModel

_ITEMS_IN_A_BLOCK = 16


def similar_table(model: PersonalModel, items: object, request: ListRequest) -> pl.DataFrame:
    """Return ``item, rank, similar, score``."""
    ids, asked = model.history.items, as_ids(items).unique(maintain_order=True)
    codes = ids.find(asked)
    if (codes < 0).any():
        names = some_of(asked.filter(codes < 0), int((codes < 0).sum()))
        raise PrefrankError(
            f"The evidence has no item {names}. Give the id, and check its spelling and case."
        )
    coded = rules_for_everybody(model, request)
    lists = similar_lists(model, codes, coded, request)
    if (alone := np.delete(codes, lists.row)).size and coded.rules.allowed.any():
        note(f"Nothing links {ids.name_some(alone)} to an item that may be listed, so there is no list.")
    rows = {"item": ids.take(codes[lists.row]), "rank": lists.place + 1, "similar": ids.take(lists.item)}
    return pl.DataFrame(rows | {"score": lists.score})


def similar_lists(model: PersonalModel, items: Codes, coded: CodedRules, request: ListRequest) -> TopLists:
    """Return the list of each item. It is empty if nothing is known of the item."""
    rules, known = coded.rules, len(model.history.items)

    def score(items: Codes, depth: int) -> Scores:
        likeness = np.zeros((len(items), len(rules.allowed)))
        likeness[:, :known] = [model.scorer.likeness(item, model.history) for item in items.tolist()]
        wanted = rules.allowed & likeness.any(axis=1, keepdims=True)
        wanted[np.arange(len(items)), items] = False
        return Scores(likeness, wanted)

    def of_block(block: slice) -> TopLists:
        return top_lists(score, items[block], rules, request.length(known))

    blocks, rows = spans(len(items), _ITEMS_IN_A_BLOCK) or [slice(0)], np.arange(len(items))
    return TopLists.interleaved(
        *zip((rows[block] for block in blocks), map_blocks(of_block, blocks), strict=True)
    )


def rules_for_everybody(model: PersonalModel, request: ListRequest) -> CodedRules:
    """Code rules that name no user, over all of the model's own items and no others."""
    for name in ("candidates", "exclude"):
        if (table := getattr(request, name)) is not None and table.user is not None:
            raise PrefrankError(f"Here {name} is one list of items. Leave out the column of users.")
    coded = coded_rules(model, replace(request, include_rated=True), pool=False)
    if len(unseen := coded.catalogue.unseen):
        names = some_of(unseen.text, len(unseen))
        warn(f"The evidence does not mention these candidates, which are left out: {names}.")
        coded.rules.allowed[-len(unseen) :] = False
    return coded
