"""The fit of each default method on parts of the users. What it learns is all that the parts share."""

from dataclasses import dataclass, replace

import numpy as np

from prefrank.cluster.blocks import WorkerBlocks
from prefrank.cluster.splitting import Held, Split
from prefrank.cluster.tasks import Tasks
from prefrank.cluster.users import ClusterUsers, Parts, RatedPart
from prefrank.evidence import Events, Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.event_types import PLAIN_TYPE, checked_target
from prefrank.personal.history import Crowd, History
from prefrank.personal.methods.ordinal_factors.cells import cells_of
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.method import OrdinalFactors, short_history
from prefrank.personal.methods.ordinal_factors.pattern import Pattern, learn_pattern
from prefrank.personal.methods.ordinal_factors.sampler import sample_item_model
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.methods.sequence.fitting import fit_blocks
from prefrank.personal.methods.sequence.interest import types_of_interest
from prefrank.personal.methods.sequence.method import Sequence
from prefrank.personal.methods.sequence.model import ChoiceModel
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.ranker import Ranker


@dataclass(frozen=True)
class RatingsSide:
    """The items' side of ``ordinal-factors``."""

    method: OrdinalFactors
    pattern: Pattern
    item_model: ItemModel
    crowd: Crowd

    def ranker(self, part: Held) -> Ranker:
        """Return the ranker of some users."""
        ratings = part.rows
        assert isinstance(ratings, Ratings)
        choices = ChoiceScorer.unfitted(ratings, None, None, self.method.seed)
        with computing(1):
            cells = cells_of(ratings)
            scorer = OrdinalFactorsScorer.for_cells(self.pattern, self.item_model, cells, None, choices, None)
        return Ranker(self.method, scorer, History(ratings, replace(self.crowd, items=ratings.items)))


@dataclass(frozen=True)
class EventsSide:
    """The tables and weights of ``sequence``."""

    method: Sequence
    model: ChoiceModel
    crowd: Crowd
    target: str | None

    def ranker(self, part: Held) -> Ranker:
        """Return the ranker of some users."""
        events = _events(part, self.target)
        scorer = ChoiceScorer(self.model, events, np.zeros(len(events.users), dtype=np.bool_), None)
        return Ranker(self.method, scorer, History(events, replace(self.crowd, items=events.items)))


def fit_ratings(tasks: Tasks, split: Split, method: OrdinalFactors) -> RatingsSide:
    """Run the sampler."""
    shape = len(split.users), len(split.items)
    parts, rng = Parts(tasks, split), np.random.default_rng(method.seed)
    crowd = Crowd.of_blocks(
        WorkerBlocks(tasks, parts.futures).mapped(_ratings), split.items, are_events=False
    )
    pattern, item_features, neighbourhoods = learn_pattern(parts.total, shape, rng)
    item_model = sample_item_model(
        ClusterUsers(parts, pattern),
        item_features,
        neighbourhoods,
        method.factors_for(shape[1]),
        method.sweeps,
        rng,
    )
    item_model = replace(item_model, short_history=short_history(parts.sizes))
    return RatingsSide(method, pattern, item_model, crowd)


def fit_events(tasks: Tasks, split: Split, method: Sequence, target: str | None) -> EventsSide:
    """Count the events, exactly as one machine does."""
    names = split.layout.types or (PLAIN_TYPE,)
    target = checked_target(names, target)
    blocks = WorkerBlocks(tasks, tasks.each(_events, split.parts, target))
    crowd = Crowd.of_blocks(blocks, split.items, are_events=True)
    tables, weights = fit_blocks(blocks, types_of_interest(names), method.seed)
    return EventsSide(
        method, ChoiceModel(len(split.items), None, None, False, None, tables, weights), crowd, target
    )


def _ratings(part: RatedPart) -> Ratings:
    return part.ratings


def _events(part: Held, target: str | None) -> Events:
    assert isinstance(part.rows, Events)
    return replace(part.rows, target=target)
