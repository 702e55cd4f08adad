"""The mixed logit by MCMC, as a reference. It shares nothing with ``MixedLogit`` but the evidence.

The priors are those that R's bayesm takes by default: Σ ~ IW(k + 3, (k + 3) I) and μ ~ N(0, 100 Σ).
``variance`` scales that I. Each respondent's weights move by random-walk Metropolis, with steps shaped like Σ
and tuned during the burn-in.
"""

import numpy as np
from scipy.stats import invwishart


def design_of(choices):
    """Return a row for each option. The first item, like the first level, has no column."""
    if choices.item is None:
        return choices.covariates
    return np.hstack((np.eye(len(choices.items))[choices.item, 1:], choices.covariates))


def posterior_draws(choices, rounds=20_000, variance=1.0, kept=400, seed=0):
    """Return draws × respondents × weights from the second half of the rounds. Sets must be of one size."""
    random, users = np.random.default_rng(seed), len(choices.users)
    x = design_of(choices).reshape(len(choices), np.diff(choices.starts)[0], -1)
    chosen, size = choices.chosen.reshape(x.shape[:2]).T.copy(), x.shape[2]
    x, is_best, is_worst = x.swapaxes(0, 1).copy(), chosen > 0, chosen < 0

    def log_likelihoods(weights):
        utility = np.einsum("jtk,tk->jt", x, weights[choices.user])
        strength = np.exp(utility - utility.mean(axis=0))
        chance = (strength * is_best).sum(axis=0) / strength.sum(axis=0)
        if is_worst.any():
            chance *= (is_worst / strength).sum(axis=0) / (~is_best / strength).sum(axis=0)
        return np.bincount(choices.user, np.log(chance), users)

    weights, step, draws = np.zeros((users, size)), np.full(users, 0.3), []
    likelihood, mean, covariance = log_likelihoods(weights), np.zeros(size), np.eye(size)
    for turn in range(rounds):
        root = np.linalg.cholesky(covariance)
        standard = (weights - mean) @ np.linalg.inv(root).T
        moved = standard + step[:, None] * random.normal(size=weights.shape)
        proposal = mean + moved @ root.T
        proposed = log_likelihoods(proposal)
        gain = proposed - likelihood - ((moved**2).sum(axis=1) - (standard**2).sum(axis=1)) / 2
        accepted = -random.exponential(size=users) < gain
        weights[accepted], likelihood[accepted] = proposal[accepted], proposed[accepted]
        centre = weights.sum(axis=0) / (users + 0.01)
        scatter = weights.T @ weights - (users + 0.01) * np.outer(centre, centre)
        covariance = invwishart.rvs(
            users + size + 3, scatter + (size + 3) * variance * np.eye(size), 1, random
        )
        mean = centre + np.linalg.cholesky(covariance / (users + 0.01)) @ random.normal(size=size)
        if turn < rounds // 2:
            step *= np.exp(0.02 * (accepted - 0.3))
        elif turn % (rounds // 2 // kept) == 0:
            draws.append(weights.copy())
    return np.array(draws)


def chances(draws, choices):
    """Return the chance that each option is its task's best, for the respondent who was asked."""
    x, user, total = design_of(choices), choices.user[choices.task], 0
    for weights in draws:
        strength = np.exp((x * weights[user]).sum(axis=1))
        total += strength / np.add.reduceat(strength, choices.starts[:-1])[choices.task]
    return total / len(draws)
