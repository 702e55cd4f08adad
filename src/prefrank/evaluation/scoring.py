"""Asking a ranker about held-out rows. The rows are coded by the ranker's own users and items."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.threads import map_blocks
from prefrank.personal.history import ItemSets
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.ranker import Ranker
from prefrank.personal.scorer import Goal


def held_out_scores(ranker: Ranker, starts: Offsets, item: Codes) -> Floats:
    """Score the items ``item[starts[u]:starts[u + 1]]`` of each user u, as a list of candidates."""
    job = _catalogue_job(ranker, starts)
    everything = np.ones_like(job.rules.allowed)
    job = replace(job, rules=replace(job.rules, allowed=everything, candidates=ItemSets(starts, item)))

    def score(users: Codes) -> Floats:
        position, rows = rows_of_groups(starts, users)
        return job.scorer.scores(job.query(users))[position, item[rows]]

    return np.concatenate([np.empty(0), *map_blocks(score, job.blocks(job.users))])


def as_recommended(ranker: Ranker, starts: Offsets, item: Codes) -> Floats:
    """Return numbers that order those items as ``recommend`` would: the crowd settles equal scores."""
    scores = held_out_scores(ranker, starts, item)
    merit = np.empty(len(item))
    merit[np.lexsort((-item, ranker.history.crowd.merit[item], scores))] = np.arange(len(item))
    return merit


def top_lists(
    ranker: Ranker, starts: Offsets, top: int, goal: Goal, include_rated: bool = False
) -> tuple[Codes, Codes, Codes]:
    """Return the user, place and item of the best items, for each user who has rows."""
    job = _catalogue_job(ranker, starts, goal)
    banned = () if include_rated else (ranker.history.hidden,)
    job = replace(job, top=min(top, job.top), rules=replace(job.rules, banned=banned))

    def best(users: Codes) -> Codes:
        lists = job.lists(users)
        return np.stack((users[lists.row], lists.place, lists.item), dtype=np.int32)

    user, place, item = np.hstack([np.empty((3, 0), np.int32), *map_blocks(best, job.blocks(job.users))])
    return user, place, item


def _catalogue_job(ranker: Ranker, starts: Offsets, goal: Goal = "like") -> RankingJob:
    users = np.flatnonzero(np.diff(starts)).astype(np.int32)
    return RankingJob.of_everything(ranker.scorer, ranker.history, users, goal)
