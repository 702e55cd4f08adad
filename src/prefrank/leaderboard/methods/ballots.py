"""What is particular to ballots: the names that they leave off, and the Condorcet winner."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prefrank.core.messages import PrefrankError, note, quoted, silenced
from prefrank.core.methods import method_option
from prefrank.core.spelling import option
from prefrank.evidence import Rankings, Ratings
from prefrank.leaderboard.observations.graph import Remark
from prefrank.leaderboard.posterior.posterior import Posterior

_MAX_FILLED_ROWS = 30_000_000


def of_ballots(rankings: Rankings, fitted: Callable[[Rankings], Posterior]) -> Posterior:
    """Fit rankings under the right reading of their unlisted items, and check the leader's majorities."""
    posterior = fitted(with_unlisted_last(rankings))
    if rankings.unlisted == "unsure":
        with silenced():
            other = fitted(with_unlisted_last(replace(rankings, unlisted="last")))
        if _leader(posterior) != _leader(other):
            raise PrefrankError(
                f"These lists leave some items out, and the leader depends on what that means. With "
                f"{option('unlisted', 'last')} they tie for last, as on a ballot, and {_leader(other)} "
                f"leads. With {option('unlisted', 'absent')} they took no part, as in a race, and "
                f"{_leader(posterior)} leads."
            )
        note(
            f"The items that a list leaves out play no part in it. With {option('unlisted', 'last')} they "
            f"would tie for last, and {_leader(other)} would still lead."
        )
    is_election = not rankings.better_marks and all(
        x is None for x in (rankings.orders.time, rankings.prompt, rankings.category)
    )
    return _with_majority_winner(posterior) if is_election else posterior


def with_unlisted_last(rankings: Rankings) -> Rankings:
    """Write out, in last place, the items that tie there. In a category, only its own items do."""
    if rankings.unlisted != "last":
        return rankings
    orders, count = rankings.orders, len(rankings.items)
    if len(orders.users) * count > _MAX_FILLED_ROWS:
        raise PrefrankError(
            f"With every unlisted item in last place, these lists would have {len(orders.users) * count:,} "
            f"entries, and the limit is {_MAX_FILLED_ROWS:,}. Count identical lists in a column of weights, "
            f"or use {option('unlisted', 'absent')}."
        )
    missing = np.repeat((np.diff(orders.starts) > 0)[:, None], count, axis=1)
    if rankings.category is not None:
        stood = np.zeros((rankings.category.max() + 1, count), np.bool_)
        stood[rankings.category[orders.user], orders.item] = True
        missing &= stood[rankings.category]
    missing[orders.user, orders.item] = False
    owner, item = np.nonzero(missing)
    value = np.append(orders.value, np.full(len(item), orders.value.min() - 1))
    time = None if orders.time is None else np.append(orders.time, orders.time[orders.starts[owner]])
    filled = Ratings.from_codes(
        orders.users, orders.items, np.append(orders.user, owner), np.append(orders.item, item), value, time
    )
    return replace(rankings, orders=filled)


def _leader(posterior: Posterior) -> str:
    return quoted(posterior.items.text[int(posterior.standings.order[0])])


def _with_majority_winner(posterior: Posterior) -> Posterior:
    """Warn if a Condorcet winner is not first. Scores count how high a name is put, so they can differ."""
    record, standings = posterior.record, posterior.standings
    wins, _ = record.pairs.majorities(len(posterior.items))
    winner = int(wins.argmax())
    if wins[winner] < standings.scored.sum() - 1 or winner == standings.order[0]:
        return posterior
    remarks = record.remarks.copy()
    remarks[winner] = Remark.MAJORITY_WINNER
    headline = (
        f"First place is not settled. {_leader(posterior)} has the highest score, but "
        f"{quoted(posterior.items.text[winner])} beats every other head to head. To rank by majorities, use "
        f"{method_option('copeland')}."
    )
    return replace(
        posterior, record=replace(record, remarks=remarks), warnings=(headline, *posterior.warnings)
    )
