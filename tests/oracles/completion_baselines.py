"""The comparators of Multi-Rank, written out literally on dense matrices. NaN is "not rated"."""

from itertools import combinations, product

import numpy as np

from prefrank.evidence import Ids, Ratings


def ratings_of(matrix):
    user, item = np.nonzero(~np.isnan(matrix))
    users, items = Ids.numbered(len(matrix), "u"), Ids.numbered(matrix.shape[1], "i")
    return Ratings.from_codes(users, items, user, item, matrix[user, item])


def star_matrix(users, items, seen=0.7, seed=0):
    random = np.random.default_rng(seed)
    liking = random.normal(size=(users, 2)) @ random.normal(size=(2, items)) + random.normal(size=items)
    stars = np.clip(np.round(3 + liking + 0.5 * random.normal(size=liking.shape)), 1, 5)
    return np.where(random.random(stars.shape) < seen, stars, np.nan)


def score_matrix(ranker):
    table = ranker.recommend(top="all", include_rated=True).sort("user", "item")
    return table["score"].to_numpy().reshape(len(ranker.users), -1)


def spread(matrix):
    return np.sqrt(np.nanmean((matrix - np.nanmean(matrix, axis=1, keepdims=True)) ** 2))


def triples(matrix):
    users, items = matrix.shape
    return [
        (u, i, j)
        for u, i, j in product(range(users), range(items), range(items))
        if matrix[u, i] > matrix[u, j]
    ]


def squared_hinge(matrix, scores):
    """Return the loss and its gradient in the scores."""
    loss, slopes = 0.0, np.zeros(matrix.shape)
    for u, i, j in triples(matrix):
        shortfall = max(0, 1 - scores[u, i] + scores[u, j])
        loss += shortfall**2
        slopes[u, i] -= 2 * shortfall
        slopes[u, j] += 2 * shortfall
    return loss, slopes


def blind_regression(matrix, rate, min_overlap):
    def variance(first, second):
        differences = (first - second)[~np.isnan(first - second)]
        return differences.var(ddof=1) if len(differences) >= min_overlap else None

    users, items = matrix.shape
    of_users = [[variance(a, b) for b in matrix] for a in matrix]
    of_items = [[variance(a, b) for b in matrix.T] for a in matrix.T]
    predictions = np.empty(matrix.shape)
    for u, i in product(range(users), range(items)):
        guesses, weights = [], []
        for v, j in product(range(users), range(items)):
            guess = matrix[u, j] + matrix[v, i] - matrix[v, j]
            if v != u and j != i and not np.isnan(guess) and None not in (of_users[u][v], of_items[i][j]):
                guesses.append(guess)
                weights.append(np.exp(-rate * min(of_users[u][v], of_items[i][j])))
        predictions[u, i] = np.average(guesses, weights=weights) if guesses else np.nanmean(matrix[u])
    return predictions


def eigenrank_preferences(matrix, u, neighbors, min_overlap, damping):
    found = []
    for v, theirs in enumerate(matrix):
        common = np.flatnonzero(~np.isnan(matrix[u] + theirs))
        if v != u and len(common) >= min_overlap:
            agree = [
                (matrix[u, i] - matrix[u, j]) * (theirs[i] - theirs[j]) >= 0
                for i, j in combinations(common, 2)
            ]
            similarity = (2 * np.mean(agree) - 1) * (len(common) / (len(common) + damping))
            found.append((-similarity, -len(common), v))
    near = [(-minus, matrix[v]) for minus, _, v in sorted(found)[:neighbors] if minus < 0]
    table = np.zeros((matrix.shape[1],) * 2)
    for i, j in np.ndindex(table.shape):
        votes = [(row[i] - row[j], weight) for weight, row in near if not np.isnan(row[i] - row[j])]
        if votes:
            table[i, j] = np.average([vote for vote, _ in votes], weights=[weight for _, weight in votes])
    return table
