"""Comparisons and rankings drawn from known scores. An item's code is its position among the scores."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from prefrank.core.arrays import Floats, Offsets
from prefrank.evidence import Comparisons, Ids, Rankings, Ratings


def random_pairs(item_count: int, count: int, random: np.random.Generator) -> tuple[Offsets, Offsets]:
    """Draw the two sides of each game, every pair being as likely as any other."""
    a = random.integers(item_count, size=count)
    return a, (a + random.integers(1, item_count, size=count)) % item_count


def play(log_odds: ArrayLike, random: np.random.Generator, ties: float = 0.0) -> Floats:
    """Draw side a's outcome in each game.

    An even game is a tie with the chance ``ties``, and an uneven one less often, in such a way that the
    mean outcome stays the logistic function of the log-odds.
    """
    chance = (1 + np.tanh(np.asarray(log_odds) / 2)) / 2
    half_tie = ties * np.minimum(2 * chance * (1 - chance), np.minimum(chance, 1 - chance) / max(ties, 0.5))
    luck = random.random(chance.shape)
    outcome: Floats = (luck < chance - half_tie) / 2 + (luck < chance + half_tie) / 2
    return outcome


def simulate_games(
    scores: Floats, count: int, *, ties: float = 0.0, advantage: float = 0.0, seed: int = 0
) -> Comparisons:
    """Play ``count`` games between random pairs under the Bradley-Terry model."""
    random = np.random.default_rng(seed)
    a, b = random_pairs(len(scores), count, random)
    outcome = play(scores[a] - scores[b] + advantage, random, ties)
    return Comparisons.from_codes(Ids.numbered(len(scores), "item"), a, b, outcome)


def simulate_votes(
    scores: Floats, voters: int, votes_each: int, *, taste: float, seed: int = 0
) -> Comparisons:
    """Let each voter, judge pairs among four items that they see in their own way.

    A voter's view of an item is a Gumbel draw around its score. A vote follows that view with the chance
    ``taste`` and is otherwise a fresh draw, so that votes are correlated and each still follows the model.
    """
    random = np.random.default_rng(seed)
    seen = random.random((voters, len(scores))).argsort(axis=1)[:, :4]
    view = scores[seen] + random.gumbel(size=seen.shape)
    voter = np.repeat(np.arange(voters), votes_each)
    left, right = random_pairs(seen.shape[1], len(voter), random)
    a, b = seen[voter, left], seen[voter, right]
    own = view[voter, left] > view[voter, right]
    outcome = np.where(random.random(len(voter)) < taste, own, play(scores[a] - scores[b], random))
    return Comparisons.from_codes(
        Ids.numbered(len(scores), "item"), a, b, outcome, users=Ids.numbered(voters, "voter"), user=voter
    )


def simulate_prompts(scores: Floats, voters: int, prompts: int, count: int, *, seed: int = 0) -> Comparisons:
    """Let a vote follow its voter's view of the two items, its prompt's view of them, or a fresh draw.

    Each view is a Gumbel draw around the scores, so every vote alone still follows the model.
    """
    random = np.random.default_rng(seed)
    voter, prompt = random.integers(voters, size=count), random.integers(prompts, size=count)
    a, b = random_pairs(len(scores), count, random)
    views = scores + random.gumbel(size=(voters + prompts + count, len(scores)))
    view = np.choose(
        random.integers(3, size=count), (voter, voters + prompt, voters + prompts + np.arange(count))
    )
    items, users = Ids.numbered(len(scores), "item"), Ids.numbered(voters, "voter")
    return Comparisons.from_codes(
        items, a, b, views[view, a] > views[view, b], users=users, user=voter, prompt=prompt
    )


def simulate_rankings(scores: Floats, count: int, length: int, *, seed: int = 0) -> Rankings:
    """Put ``length`` random items in order, ``count`` times, under the Plackett-Luce model."""
    random = np.random.default_rng(seed)
    item = random.random((count, len(scores))).argsort(axis=1)[:, :length]
    place = 1 + (-scores[item] - random.gumbel(size=item.shape)).argsort(axis=1).argsort(axis=1)
    lists, items = Ids.numbered(count, "list"), Ids.numbered(len(scores), "item")
    owner = np.repeat(np.arange(count), length)
    return Rankings(Ratings.from_codes(lists, items, owner, item.ravel(), -place.ravel()))


def simulate_panel(scores: Floats, slopes: ArrayLike, votes_each: int, *, seed: int = 0) -> Comparisons:
    """Let each judge vote on random pairs. A slope of 1 is sound, 0 is a coin and -1 is contrary."""
    random, slopes = np.random.default_rng(seed), np.asarray(slopes)
    judge = np.repeat(np.arange(len(slopes)), votes_each)
    a, b = random_pairs(len(scores), len(judge), random)
    outcome = play(slopes[judge] * (scores[a] - scores[b]), random)
    items, judges = Ids.numbered(len(scores), "item"), Ids.numbered(len(slopes), "judge")
    return Comparisons.from_codes(items, a, b, outcome, users=judges, user=judge)


def simulate_seasons(
    items: int, days: int, games_a_day: int, *, drift: float, margins: bool = False, seed: int = 0
) -> tuple[Comparisons, Floats]:
    """Play random pairs whose strengths start with SD 1 and take a step of SD ``drift`` each day.

    Also return the true strengths, with a row for each day. With ``margins``, the winner leads by the gap
    plus the same logistic noise that decided the game, in whole points.
    """
    random = np.random.default_rng(seed)
    truth = random.standard_normal(items) + drift * random.standard_normal((days, items)).cumsum(axis=0)
    day = np.repeat(np.arange(days), games_a_day)
    a, b = random_pairs(items, len(day), random)
    lead = truth[day, a] - truth[day, b] + random.logistic(size=len(day))
    points = np.ceil(3 * np.abs(lead))
    scores = {"score_a": points * (lead > 0), "score_b": points * (lead <= 0)} if margins else {}
    games = Comparisons.from_codes(Ids.numbered(items, "item"), a, b, lead > 0, time=day, **scores)
    return games, truth


def simulate_league(clubs: int, seasons: int, random: np.random.Generator) -> pl.DataFrame:
    """Play a double round robin each year, a round a week, with Poisson goals and strengths that drift."""
    ring = np.arange(1, clubs)
    rounds = [np.append(0, np.roll(ring, turn)).reshape(2, -1) for turn in range(clubs - 1)]
    pairs = [np.stack((first, second[::-1]))[:: (-1) ** turn] for turn, (first, second) in enumerate(rounds)]
    a, b = np.hstack((pairs + [each[::-1] for each in pairs]) * seasons)
    week = np.repeat(np.arange(2 * (clubs - 1) * seasons), clubs // 2)
    day = 365 * (week // (2 * clubs - 2)) + 7 * (week % (2 * clubs - 2))
    strength = 0.25 * random.standard_normal(clubs) + 0.005 * random.standard_normal(
        (day[-1] + 1, clubs)
    ).cumsum(axis=0)
    lead = strength[day, a] - strength[day, b] + 0.12
    goals = {"score_a": random.poisson(1.3 * np.exp(lead)), "score_b": random.poisson(1.3 * np.exp(-lead))}
    names = Ids.numbered(clubs, "club").values
    return pl.DataFrame(
        {"time": np.datetime64("2021-08-01") + day, "a": names.gather(a), "b": names.gather(b)} | goals
    )
