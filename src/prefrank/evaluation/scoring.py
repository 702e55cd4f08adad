"""Asking a ranker about held-out rows. The rows are coded by the ranker's own users and items."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.threads import map_blocks
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.scorer import Goal
from prefrank.personal.ranking.top_kernels import best_of_each_row


def held_out_scores(ranker: Ranker, starts: Offsets, item: Codes) -> Floats:
    """Score the items ``item[starts[u]:starts[u + 1]]`` of each user u, as a list of candidates."""
    job = _catalogue_job(ranker, starts)
    job = replace(job, candidates=replace(job.candidates, item=item, starts=starts))

    def score(users: Codes) -> Floats:
        position, rows = rows_of_groups(starts, users)
        return job.scorer.scores(job.query(users))[position, item[rows]]

    return np.concatenate([np.empty(0), *map_blocks(score, job.blocks(job.users))])


def as_recommended(ranker: Ranker, starts: Offsets, item: Codes) -> Floats:
    """Return numbers that order those items as ``recommend`` would: the crowd settles equal scores."""
    scores = held_out_scores(ranker, starts, item)
    merit = np.empty(len(item))
    merit[np.lexsort((-item, ranker._history.crowd[item], scores))] = np.arange(len(item))
    return merit


def top_lists(
    ranker: Ranker, starts: Offsets, top: int, goal: Goal, include_rated: bool = False
) -> tuple[Codes, Codes, Codes]:
    """Return the user, place and item of the best items, for each user who has rows."""
    job = _catalogue_job(ranker, starts, goal)
    job = replace(job, top=min(top, job.top), include_rated=include_rated)

    def best(users: Codes) -> Codes:
        query = job.query(users)
        row, place, item = best_of_each_row(
            job.scorer.scores(query), query.wanted, query.crowd_place, job.top
        )
        return np.stack((users[row], place, item))

    user, place, item = np.hstack([np.empty((3, 0), np.int32), *map_blocks(best, job.blocks(job.users))])
    return user, place, item


def _catalogue_job(ranker: Ranker, starts: Offsets, goal: Goal = "like") -> RankingJob:
    users = np.flatnonzero(np.diff(starts)).astype(np.int32)
    return RankingJob.of_catalogue(ranker._scorer, ranker._history, users, goal)
