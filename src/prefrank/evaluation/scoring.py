"""The scores and lists that are judged: a ranker's, or another program's. All use the evidence's codes."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError, counted, some_of, warn
from prefrank.core.settings import Method
from prefrank.evidence import Events, Ids, Ratings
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
    ranker: Ranker, starts: Offsets, top: int, goal: Goal, include_rated: bool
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


@dataclass(frozen=True, kw_only=True)
class OtherLists(Method):
    """Stands for another program's lists among the methods. The lists themselves are in the protocol."""

    name = "lists"
    family = "personal"
    takes = (Events, Ratings)
    goals = ("like", "next")


def coded_lists(table: pl.DataFrame, users: Ids, items: Ids) -> ItemSets:
    """Code ``user, item``, each list with its best first. An item that the evidence lacks is −1."""
    table = table.unique(["user", "item"], keep="first", maintain_order=True)
    user, item = users.find(table["user"]), items.find(table["item"])
    for noun, code, effect in (
        ("user", user, "whose lists are not used"),
        ("item", item, "which count as misses"),
    ):
        unknown = table[noun].filter(code < 0).unique(maintain_order=True)
        names = some_of(unknown, len(unknown))
        if (code < 0).all():
            raise PrefrankError(f"No {noun} of the lists is in the evidence. They have {names}.")
        if len(unknown):
            warn(f"The evidence lacks {counted(len(unknown), noun)} of the lists, {effect}: {names}.")
    return ItemSets.of_pairs(user[user >= 0], item[user >= 0], len(users))


def heads_of(lists: ItemSets, users: Codes, hidden: ItemSets | None, top: int) -> tuple[Codes, Codes, Codes]:
    """Return the user, place and item of the first ``top`` of each list, without what ours would hide."""
    row, item = lists.pairs(users)
    if hidden is not None:
        own_row, own_item = hidden.pairs(users)
        keep = ~np.isin((row << 32) + item, (own_row << 32) + own_item)
        row, item = row[keep], item[keep]
    place = (np.arange(len(row)) - np.searchsorted(row, row)).astype(np.int32)
    counts = (place < top) & (item >= 0)
    return users[row[counts]], place[counts], item[counts]
