"""How a knockout bracket will end."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Ids
from prefrank.leaderboard.answers.forecasts import drawn_errors, gaps
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.effects import says_who_is_at_home
from prefrank.leaderboard.terms.rows import TermRows

Draws = Literal["toss", "replay"]

BYE = "bye"
_MAX_FIRST_ROUND = 256
_ROUNDS = {1: "first", 2: "final", 4: "semi_final", 8: "quarter_final"}


def byes(sides: Ids) -> Flags:
    """Flag the sides that stand for no opponent."""
    return (sides.text.str.to_lowercase().str.strip_chars("()") == BYE).to_numpy()


def bracket(
    posterior: Posterior, first_round: Comparisons, draws: Draws, runs: int, seed: int
) -> pl.DataFrame:
    """Return each side's chance of reaching each round. The winners of neighbouring rows meet next."""
    if draws not in get_args(Draws):
        raise PrefrankError(f"{option('draws')} must be toss or replay, not {quoted(draws)}.")
    sides, is_bye = first_round.items, byes(first_round.items)
    _check(first_round, is_bye)
    opening, count = TermRows.of_games(first_round), len(sides)
    if says_who_is_at_home(first_round):
        note("The first round is played where the fixtures say, and the later ones on neutral ground.")
    else:
        opening = replace(opening, has_first_side=False)
    # Later rounds have no dates, so they are played at the last one that is known.
    last = None if opening.time is None else opening.time.max()

    def on_neutral_ground(a: np.ndarray, b: np.ndarray | None) -> TermRows:
        covariates = dict.fromkeys(opening.covariates, np.zeros(len(a)))
        time = None if last is None else np.full(len(a), last)
        category = None if opening.category is None else np.full(len(a), opening.category[0])
        return TermRows(
            len(a), sides, a, b, opening.roster, opening.categories, category, covariates, False, time
        )

    a, b = np.triu_indices(count, 1)
    later = np.zeros((count, count))
    later[a, b] = gaps(posterior, on_neutral_ground(a.astype(np.int32), b.astype(np.int32))).mean
    later -= later.T
    first_gaps, random = gaps(posterior, opening).mean, np.random.default_rng(seed)
    sizes = [len(first_round) >> step for step in range(len(first_round).bit_length())]
    reached = np.zeros((len(sizes), count))
    everybody = on_neutral_ground(np.arange(count, dtype=np.int32), None)
    for block in drawn_errors(posterior, everybody, runs, random):
        errors = block.T
        left = np.tile(np.column_stack((first_round.a, first_round.b)).ravel(), (len(errors), 1))
        for times in reached:
            one, other = left[:, ::2], left[:, 1::2]
            gap = first_gaps if one.shape[1] == len(first_round) else later[one, other]
            win, tie, loss = posterior.ties.chances(
                gap + np.take_along_axis(errors, one, 1) - np.take_along_axis(errors, other, 1)
            )
            chance = win + tie / 2 if draws == "toss" else (win + 1e-300) / (win + loss + 2e-300)
            left = np.where((is_bye[other] | (random.random(one.shape) < chance)) & ~is_bye[one], one, other)
            times += np.bincount(left.ravel(), minlength=count)
    rounds = {_ROUNDS.get(size, f"round_of_{size}"): reached[at] / runs for at, size in enumerate(sizes)}
    table = pl.DataFrame({"item": sides.values} | rounds).filter(~is_bye)
    return table.sort(list(rounds)[::-1], descending=True, maintain_order=True)


def _check(first_round: Comparisons, is_bye: Flags) -> None:
    count = len(first_round)
    if count & (count - 1) or count > _MAX_FIRST_ROUND:
        raise PrefrankError(
            f"A bracket's first round has 1, 2, 4, 8 or more games, doubling up to {_MAX_FIRST_ROUND}, and "
            f"this has {count:,}. Give a side that skips the round a row of its own, against {quoted(BYE)}."
        )
    times = np.bincount(np.append(first_round.a, first_round.b), minlength=len(is_bye))
    if (twice := np.flatnonzero((times > 1) & ~is_bye)).size:
        raise PrefrankError(
            "In a bracket each side has one place, and these have more: "
            f"{first_round.items.name_some(twice)}. Give only the first round."
        )
    if (is_bye[first_round.a] & is_bye[first_round.b]).any():
        raise PrefrankError("A game of the bracket has a bye on both sides. Give each row at least one side.")
