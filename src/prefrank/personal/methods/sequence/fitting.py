"""The fit, as sums over blocks of users, so that one machine and a cluster give the same model."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import progress
from prefrank.evidence import Events, Ratings
from prefrank.personal.blocks import UserBlocks
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.holding import Cohort
from prefrank.personal.methods.sequence.interest import log_of
from prefrank.personal.methods.sequence.learning import learnt_weights
from prefrank.personal.methods.sequence.passages import Passages
from prefrank.personal.methods.sequence.signals import Signals
from prefrank.personal.methods.sequence.tables import Tables, peers_of
from prefrank.personal.methods.sequence.utility import Utility
from prefrank.personal.popularity import Period

# A few rows with a mistyped date must not make all the others look old.
_QUANTILE_OF_NOW = 0.999


def fit_blocks(
    blocks: UserBlocks,
    types: tuple[str, ...],
    seed: int,
    counts_middling: bool = False,
    item_features: Encoded | None = None,
    user_features: Encoded | None = None,
) -> tuple[Tables, Floats]:
    """Return the tables and the weights for blocks of evidence. Features of users need a single block.

    Every row is counted once: most before the weights are learnt, and the held-out ones afterwards.
    """
    with progress("Learning what comes next", 3) as advance:
        period, cohorts = (
            Period.of(blocks),
            blocks.mapped(_cohort, types, counts_middling, user_features, seed),
        )
        share = _sampled_share(cohorts, period.rows)
        sample = Cohort.joined(cohorts.each(Cohort.sample, share))
        rule, now = sample.rule(period.has_clock, share), latest_time(sample.log.time)
        half_lives = _half_lives(sample.log.time, now) if period.has_clock else ()
        tables = Tables.started(sample.earlier(rule).log, sample.features, types, half_lives, seed)
        tables = tables.added(cohorts.mapped(Cohort.earlier, rule), min(rule.cut, now))
        advance(1)
        prior = Utility.prior(Signals(tables, item_features))
        weights = of_carts = learnt_weights(prior, sample.next_queries(rule), for_carts=False)
        if sample.log.basket is not None:
            of_carts = learnt_weights(prior, sample.cart_queries(rule), for_carts=True)
        weights = np.array([weights, of_carts])
        weights[0, 0, ["trend" in name for name in prior.names]] += constants.TREND_BONUS[: len(half_lives)]
        advance(1)
        del prior
        tables = replace(
            tables, passages=Passages.of(sample.log), peers=peers_of(sample.log, sample.features)
        )
        return tables.added(cohorts.mapped(Cohort.later, rule), now), weights


def latest_time(time: Floats) -> float:
    """Return the time that counts as now."""
    return float(np.quantile(time, _QUANTILE_OF_NOW, method="higher")) if len(time) else 0.0


def _cohort(
    evidence: Events | Ratings,
    types: tuple[str, ...],
    counts_middling: bool,
    features: Encoded | None,
    seed: int,
) -> Cohort:
    keys = evidence.users.keys ^ np.random.SeedSequence(seed).generate_state(1, np.uint64)
    rows = np.empty((len(keys), 0)) if features is None else features.dense
    return Cohort(log_of(evidence, types, counts_middling), keys, rows)


def _sampled_share(cohorts: UserBlocks, rows: int) -> float:
    """Even if a few users hold all the rows, one of them is in the sample."""
    share = constants.SAMPLED_ROWS / max(rows, constants.SAMPLED_ROWS)
    return max(share, float(np.nextafter(min(cohorts.each(_lowest_draw)), 1)))


def _lowest_draw(cohort: Cohort) -> float:
    return float(cohort.draw[np.diff(cohort.log.starts) > 0].min(initial=1))


def _half_lives(time: Floats, now: float) -> tuple[float, ...]:
    """Where the latest rows share one date, a quarter of the share of the whole span is the least."""
    shares = np.array(constants.CLOCK_SHARES)
    span = max(now - np.quantile(time, 1 - _QUANTILE_OF_NOW), 1e-9)
    return tuple(np.maximum(now - np.quantile(time, 1 - shares), span * shares / 4).tolist())
