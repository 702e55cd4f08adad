"""Ordinal factors: a Bayesian factor model of each user's order, with priors from who rated what."""
