"""Ordinal factors: a Bayesian factor model of each user's order, with priors from who rated what."""

from prefrank.personal.ordinal_factors.method import OrdinalFactors

__all__ = ["OrdinalFactors"]
