"""Further files for a fitted leaderboard: games to come, and newer results. They are read as its own were."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.methods import check_evidence, method_option
from prefrank.core.spelling import option
from prefrank.evidence import Comparisons, Evidence, Ids
from prefrank.evidence.origin import of_people
from prefrank.leaderboard.answers.arguments import check_whole
from prefrank.leaderboard.answers.brackets import BYE, Draws, bracket, byes
from prefrank.leaderboard.answers.forecasts import gaps, pooled_shares
from prefrank.leaderboard.answers.seasons import League, season
from prefrank.leaderboard.observations.graph import NOTES, Remark
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.threads import computing
from prefrank.reading import Reader, read_options
from prefrank.reading.builders.games import FixtureTable

Purpose = Literal["forecast", "season", "bracket"]

RUNS, MAX_RUNS = 10_000, 100_000
"""The default gives every chance with a standard error of at most 0.005."""
_MAX_CHECKED_SPELLINGS = 200
"""Each check reads every known name, and a file with more newcomers than this is not made of typos."""


def read_fixtures(
    posterior: Posterior, source: Any, reader: Reader, *, purpose: Purpose = "forecast"
) -> FixtureTable:
    """Return games to come and their own columns, and warn of any that are forecast with hindsight."""
    fixtures = as_it_was_read(posterior, reader).fixtures(source, BYE if purpose == "bracket" else None)
    last = posterior.record.last_played if purpose != "season" else None
    time = fixtures.games.time
    if time is not None and last is not None and (past := int((time < last.max()).sum())):
        warn(
            f"The leaderboard has seen games that came after {counted(past, 'fixture')}, so it forecasts "
            f"with hindsight. To test forecasts on past games, evaluate with {option('split', 'rolling')}."
        )
    return fixtures


def unplayed_in(posterior: Posterior, source: Any, reader: Reader) -> FixtureTable | None:
    """Return the rows of a file of games that have no result yet, if there are any."""
    return as_it_was_read(posterior, reader).with_unplayed(source)[1]


def _completed(posterior: Posterior, games: Comparisons, ignored: Flags | bool = False) -> Comparisons:
    """Give fixtures any covariates that they lack, and name whatever in them the posterior does not know."""
    if absent := [name for name in posterior.terms.covariates if name not in games.covariate_names]:
        warn(f"The fixtures have no column {some_of(absent, len(absent))}, so it is taken as 0.")
        zeros = np.pad(games.covariates, ((0, 0), (0, len(absent))))
        games = replace(games, covariates=zeros, covariate_names=(*games.covariate_names, *absent))
    if posterior.terms.categories is not None and games.category is None:
        note(f"The fixtures have no column {_category_column(posterior)}, so the overall scores are used.")
    players = TermRows.of_games(games).players
    code = posterior.items.find(players.values)
    if (new := np.flatnonzero((np.append(posterior.record.group, -1)[code] < 0) & ~np.asarray(ignored))).size:
        warn(
            f"The leaderboard does not know {players.name_some(new)}, and takes "
            f"{'it for a newcomer' if len(new) == 1 else 'them for newcomers'}. "
            + (_near_matches(players.text.gather(new), posterior.items) or "Check the spelling.")
        )
    return games


def simulated(
    posterior: Posterior, games: Comparisons, league: League, draws: Draws | None, runs: int, seed: int | None
) -> pl.DataFrame:
    """Play a league's fixtures or, if ``draws`` says how a draw is settled, a bracket."""
    check_whole(runs, option("runs"))
    if not len(posterior.items):
        raise PrefrankError("This model has only attributes, and no sides that could play. Fit games.")
    if runs > MAX_RUNS:
        raise PrefrankError(f"{option('runs')} is limited to {MAX_RUNS:,}, which gives every chance to 0.3%.")
    if draws is not None and replace(league, places=False) != League():
        raise PrefrankError(
            "A bracket has no table, so leave out the date, the points, the level and the chances of places."
        )
    games = _completed(posterior, games, draws is not None and byes(TermRows.of_games(games).players))
    if posterior.covariance is None:
        warn(
            f"{posterior.method.name} takes the strengths as known, so these chances are too sure. Use "
            "dynamic."
        )
    seed = posterior.method.seed if seed is None else seed
    with computing():
        if draws is None:
            return season(posterior, games, league, runs, seed)
        return bracket(posterior, games, draws, runs, seed)


def predictions(posterior: Posterior, source: Any, reader: Reader) -> pl.DataFrame:
    """Read fixtures and forecast them or, for a board of choices, read options and give their shares."""
    if posterior.record.is_of_choices:
        return _shares(posterior, source, reader)
    return forecasts_of(posterior, read_fixtures(posterior, source, reader))


def forecasts_of(posterior: Posterior, fixtures: FixtureTable) -> pl.DataFrame:
    """Return the fixtures' own columns with their forecasts."""
    games, own = _completed(posterior, fixtures.games), fixtures.own
    rows = TermRows.of_games(games)
    with computing():
        found = gaps(posterior, rows)
    remarks = [
        pl.when(pl.Series(found.unknown)).then(pl.lit("newcomer, taken at the prior")),
        pl.when(pl.Series(found.apart)).then(pl.lit("the two sides are in groups that never met")),
        _idle_sides(posterior, rows),
        _unknown_categories(posterior, games),
    ]
    win, tie, loss = posterior.ties.chances(found.mean, found.variance)
    win, loss = np.where(fixtures.is_away, (loss, win), (win, loss))
    table = pl.DataFrame({"win": win, "tie": tie, "loss": loss})
    table = table.with_columns(note=pl.concat_str(remarks, separator="; ", ignore_nulls=True))
    return own.rename({name: f"fixture_{name}" for name in table.columns if name in own.columns}).hstack(
        table
    )


def _shares(posterior: Posterior, source: Any, reader: Reader) -> pl.DataFrame:
    terms, categories, category = posterior.terms, None, None
    options = read_options(source, terms.attributes, terms.items or None, replace(reader, by=None))
    order, starts = options.sets()
    if options.user is not None:
        note(
            "A leaderboard gives every user the same shares. For their own, "
            f"use {method_option('mixed-logit')}."
        )
    if terms.categories is not None and (name := reader.by or terms.categories.values.name) in options.own:
        categories, category = terms.categories, terms.categories.find(options.own[name])[order]
        if (category < 0).any():
            unknown = options.own[name].gather(order[category < 0]).unique().sort()
            raise PrefrankError(f"The leaderboard has no category {some_of(unknown, len(unknown))}.")
    elif terms.categories is not None:
        note(f"The options have no column {_category_column(posterior)}, so the overall scores are used.")
    item = None if options.item is None else options.item[order]
    shares = pooled_shares(posterior, starts, item, options.covariates[order], categories, category)
    return options.with_shares(order, shares)


def updated(posterior: Posterior, source: Any, reader: Reader) -> Posterior:
    """Return the posterior after newer games."""
    if posterior.timeline is None:
        raise PrefrankError(
            f"{posterior.method.name} cannot take newer games without a refit. Fit all the games again, or "
            "use dynamic."
        )
    evidence = source if isinstance(source, Evidence) else as_it_was_read(posterior, reader).evidence(source)
    check_evidence(posterior.method, evidence)
    with computing():
        after = posterior.timeline.advanced(posterior, of_people(evidence))
    if posterior.terms.categories is not None and getattr(evidence, "category", None) is None:
        warn(
            f"The new games have no column {_category_column(posterior)}, so they move only the overall "
            "scores."
        )
    for known, now, noun in (
        (posterior.items, after.items, "names"),
        (posterior.terms.categories, after.terms.categories, "categories"),
    ):
        if known is not None and now is not None and (new := np.flatnonzero(known.find(now.values) < 0)).size:
            said = f"New {noun} in these games: {now.name_some(new)}."
            near = _near_matches(now.text.gather(new), known)
            (warn if near else note)(f"{said} {near}".strip())
    for text in after.warnings:
        warn(text)
    return after


def _near_matches(new: pl.Series, known: Ids) -> str:
    found = [
        (name, near)
        for name in new.head(_MAX_CHECKED_SPELLINGS)
        if (near := known.nearest(name)) not in (None, name)
    ]
    return " ".join(f"Is {quoted(name)} a misspelling of {quoted(near)}?" for name, near in found[:5])


def _idle_sides(posterior: Posterior, rows: TermRows) -> pl.Series:
    members = posterior.terms.members(rows, posterior.record.remarks == Remark.IDLE).tocoo()
    idle = pl.DataFrame({"row": members.row, "name": posterior.items.text.gather(members.col)})
    names = pl.col("name").sort().str.join(", ")
    idle = idle.group_by("row").agg(names + f": {NOTES[Remark.IDLE]}").sort("row")
    return pl.repeat(None, rows.count, dtype=pl.String, eager=True).scatter(idle["row"], idle["name"])


def _unknown_categories(posterior: Posterior, games: Comparisons) -> pl.Series:
    known = posterior.terms.categories
    if known is None or games.categories is None or games.category is None:
        return pl.repeat(None, len(games), dtype=pl.String, eager=True)

    def remark(name: str) -> str:
        hint = f" (did you mean {quoted(near)}?)" if (near := known.nearest(name)) else ""
        return f"unknown category {quoted(name)}{hint}, so the overall scores are used"

    is_new = known.find(games.categories.values) < 0
    if is_new.any():
        warn(
            f"The leaderboard has no category {games.categories.name_some(np.flatnonzero(is_new))}. See the "
            "notes."
        )
    remarks = [remark(name) if new else None for name, new in zip(games.categories.text, is_new, strict=True)]
    return pl.Series(remarks, dtype=pl.String).gather(games.category)


def _category_column(posterior: Posterior) -> str:
    assert posterior.terms.categories is not None
    return quoted(posterior.terms.categories.values.name)


def as_it_was_read(posterior: Posterior, reader: Reader) -> Reader:
    """Return a reader that looks for the covariates and categories that the posterior has."""
    terms = posterior.terms
    by = None if terms.categories is None else reader.by or terms.categories.values.name
    optional = {*terms.covariates, *filter(None, [by])}
    return replace(reader, covariates=terms.covariates, by=by, optional=optional, family="leaderboard")
