"""Shares of a line-up under a leaderboard of choices, as if everybody had the same tastes."""

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.evidence import Ids
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.groups import shares_within


def pooled_shares(
    posterior: Posterior,
    starts: Offsets,
    item: Codes | None,
    covariates: Floats,
    categories: Ids | None,
    category: Codes | None,
) -> Floats:
    """Return each option's share of its set. The other arguments have a row for each option."""
    terms = posterior.terms
    names = [name for attribute in terms.attributes for name in attribute.effect_names]
    columns = dict(zip(names, covariates.T, strict=True))
    rows = TermRows(len(covariates), terms.items, item, None, None, categories, category, columns)
    return shares_within(np.asarray(terms.coded(rows).matrix @ posterior.mean), starts)
