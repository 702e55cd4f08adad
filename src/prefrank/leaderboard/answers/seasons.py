"""How a league's season will end."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, counted, note, quoted, warn
from prefrank.core.spelling import columns, option, set_to
from prefrank.evidence import Comparisons, Ids
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.answers.arguments import check_whole
from prefrank.leaderboard.answers.forecasts import drawn_errors, gaps
from prefrank.leaderboard.answers.scales import whole_if_possible
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.posterior.record import score_differences
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.components import components
from prefrank.reading.cells.dates import day_of

_MAX_CLUBS, _MAX_PLAYED_GAMES = 200, 200_000_000
_LONGEST_SEASON = 400
"""In days. A season that a pandemic interrupted took 352."""


@dataclass(frozen=True)
class League:
    """The rules of a league, and what to say of its end."""

    since: object = None
    points: tuple[float, float, float] = (3, 1, 0)
    level: float = 0.95
    chance_of_top: int | None = None
    chance_of_bottom: int | None = None
    places: bool = False

    def __post_init__(self) -> None:
        given = tuple(self.points) if isinstance(self.points, tuple | list) else ()
        object.__setattr__(self, "points", given or self.points)
        are_numbers = len(given) == 3 and all(isinstance(x, Real) and abs(x) <= 1_000 for x in given)
        if not are_numbers or not given[0] >= given[1] >= given[2] or given[0] == given[2]:
            raise PrefrankError(
                f"{option('points')} takes those for a win, a draw and a loss, from most to fewest, such as "
                f"3,1,0. It is {quoted(self.points)}."
            )
        multiplier(self.level)
        for name in ("chance_of_top", "chance_of_bottom"):
            if getattr(self, name) is not None:
                check_whole(getattr(self, name), option(name))


def season(posterior: Posterior, fixtures: Comparisons, league: League, runs: int, seed: int) -> pl.DataFrame:
    """Play the fixtures many times over. Return today's table with how it may end, the favourite first."""
    since = None if league.since is None else day_of(league.since, option("since"))
    played = _played(posterior, since)
    fixtures = _still_to_play(fixtures, played, since)
    clubs, played = _clubs(played, fixtures)
    if len(clubs) > _MAX_CLUBS or runs * len(fixtures) > _MAX_PLAYED_GAMES:
        raise PrefrankError(
            f"A league is limited to {_MAX_CLUBS:,} sides, and to {_MAX_PLAYED_GAMES:,} games over all the "
            f"runs. This has {len(clubs):,} sides and {runs * len(fixtures):,} games. Choose one league with "
            f"{option('where')}, or fewer {option('runs')}."
        )
    win, draw, loss = league.points

    def totals(of_a: Floats | float, of_b: Floats | float) -> Floats:
        weights = np.append(played.weight * of_a, played.weight * of_b)
        return np.bincount(np.append(played.a, played.b), weights, len(clubs)).astype(np.float64)

    result = np.sign(played.outcome - 0.5).astype(np.int64)
    points = totals(np.array([draw, win, loss])[result], np.array([draw, loss, win])[result])
    lead = np.nan_to_num(score_differences(played))
    if len(played) and not lead.any():
        note("No score difference is known, so sides that end level on points are separated by lot.")
    random = np.random.default_rng(seed)
    final = points + _points_to_come(posterior, fixtures, clubs, league, runs, random)
    places = _chances_of_places(final, totals(lead, -lead), random)
    low, high = np.quantile(final, [(1 - league.level) / 2, (1 + league.level) / 2], axis=0, method="nearest")
    table = {
        "played": whole_if_possible(totals(1.0, 1.0)),
        "points": whole_if_possible(points),
        "expected": final.mean(axis=0),
        "low": whole_if_possible(low),
        "high": whole_if_possible(high),
        "first": places[:, 0],
    }
    if league.chance_of_top is not None:
        table["chance"] = places[:, : league.chance_of_top].sum(axis=1).round(12)
    if league.chance_of_bottom is not None:
        table["chance_bottom"] = places[:, -league.chance_of_bottom :].sum(axis=1).round(12)
    if league.places:
        table |= {f"place_{at + 1}": places[:, at] for at in range(len(clubs))}
    return pl.DataFrame({"item": clubs.values} | table).sort(
        "expected", "first", descending=True, maintain_order=True
    )


def _played(posterior: Posterior, since: float | None) -> Comparisons:
    """Return the season's games so far."""
    record = posterior.record
    if getattr(posterior.method, "ties", None) == "drop":
        raise PrefrankError(f"Today's table needs the draws too. Fit without {set_to('ties', 'drop')}.")
    if record.recent is None and record.judges is not None:
        raise PrefrankError(
            "Today's table needs the season's games, and a board of judges' votes keeps none. If these are "
            f"games, fit them with {columns(user=None)}."
        )
    if record.recent is None or not record.has_every_game_since(-np.inf if since is None else since):
        held = "" if record.recent_since is None else f" It holds those from {_day(record.recent_since)} on."
        raise PrefrankError(
            f"Today's table needs the season's games between two sides, and this model does not hold them "
            f"all.{held} Say when the season began with {option('since')}, or fit the games again."
        )
    games = record.recent
    if games.time is None:
        if since is not None:
            raise PrefrankError(
                f"These games have no dates, so all count in the table. Leave out {option('since')}."
            )
        return games
    if since is None and np.ptp(games.time) > _LONGEST_SEASON:
        raise PrefrankError(
            f"These games run from {_day(games.time.min())} to {_day(games.time.max())}. Say when this "
            f"season began, with {option('since')}."
        )
    return games if since is None else games.subset(games.time >= since)


def _still_to_play(fixtures: Comparisons, played: Comparisons, since: float | None) -> Comparisons:
    """Leave out the fixtures of earlier seasons, and those whose results are in the table already."""
    if fixtures.time is None:
        return fixtures
    is_early = fixtures.time < (-np.inf if since is None else since)
    done = set(_meetings(played))
    is_done = np.array([meeting in done for meeting in _meetings(fixtures)], np.bool_)
    for flags, why in ((is_early, "from before the season"), (is_done, "that the table has a result for")):
        if flags.any():
            note(f"Left out {counted(int(flags.sum()), 'fixture')} {why}.")
    if (is_early | is_done).all():
        raise PrefrankError("No fixture is left to play. Give the games still to come.")
    if since is not None and fixtures.time.max() > since + _LONGEST_SEASON:
        warn(f"The fixtures run until {_day(fixtures.time.max())}, and all count as one season.")
    return fixtures.subset(~is_early & ~is_done)


def _meetings(games: Comparisons) -> list[tuple[object, ...]]:
    if games.time is None:
        return []
    names = games.items.text
    pairs = map(frozenset, zip(names.gather(games.a), names.gather(games.b), strict=True))
    return list(zip(pairs, np.floor(games.time), strict=True))


def _clubs(played: Comparisons, fixtures: Comparisons) -> tuple[Ids, Comparisons]:
    """Return whoever the season's games link to a fixture, and the games among them."""
    everybody = played.items.union(fixtures.items)
    sides = [everybody.find(games.items.values)[np.stack((games.a, games.b))] for games in (played, fixtures)]
    a, b = np.hstack(sides)
    part = components(csr_array((np.ones(len(a)), (a, b)), (len(everybody),) * 2), "weak")[1]
    leagues = np.unique(part[sides[1]])
    is_in = np.isin(part, leagues)
    if (outside := np.unique(sides[0][~is_in[sides[0]]])).size:
        note(f"Left out of the table, since no game links them to a fixture: {everybody.name_some(outside)}.")
    if len(leagues) > 1:
        warn(
            f"These sides form {len(leagues):,} leagues that never meet, and are put in one table. Choose "
            f"one with {option('where')}."
        )
    clubs = Ids(everybody.values.filter(is_in))
    return clubs, played.over_items(clubs)


def _points_to_come(
    posterior: Posterior,
    fixtures: Comparisons,
    clubs: Ids,
    league: League,
    runs: int,
    random: np.random.Generator,
) -> Floats:
    """Return each run's further points for each club."""
    code = clubs.find(fixtures.items.values)
    # The order of the file must not decide which game gets which random number.
    keys = [x for x in (fixtures.category, fixtures.neutral, fixtures.time) if x is not None]
    fixtures = fixtures.in_order(np.lexsort((*fixtures.covariates.T, *keys, fixtures.b, fixtures.a)))
    rows, (win, draw, loss) = TermRows.of_games(fixtures), league.points
    home, away = (np.arange(len(clubs))[:, None] == code[side] for side in (fixtures.a, fixtures.b))
    if_won, if_lost = (
        np.float32(win - draw) * x + np.float32(loss - draw) * y for x, y in ((home, away), (away, home))
    )
    mean, found = gaps(posterior, rows).mean.astype(np.float32)[:, None], []
    for errors in drawn_errors(posterior, rows, runs, random):
        won, lost = posterior.ties.results(mean + errors, random.random(errors.shape, np.float32))
        found.append(if_won @ won.astype(np.float32) + if_lost @ lost.astype(np.float32))
    return np.asarray(np.hstack(found).T.astype(np.float64).round(3) + draw * (home | away).sum(axis=1))


def _chances_of_places(points: Floats, lead: Floats, random: np.random.Generator) -> Floats:
    """Return each club's chance of each place. Level points go by score difference, then by lot."""
    runs, count = points.shape
    tiebreak = np.unique(lead, return_inverse=True)[1] + random.random(points.shape)
    in_order = np.argsort(-((1_000 * points).round() * count + tiebreak), axis=1)
    times = np.bincount((in_order * count + np.arange(count)).ravel(), minlength=count * count)
    return np.asarray(times.reshape(count, count) / runs)


def _day(time: float) -> str:
    return f"{as_dates(np.array([np.floor(time)]))[0]}"
