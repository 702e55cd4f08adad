"""Readings in which a row is a whole ballot, task or game, or one rater's line of a sheet."""

from collections.abc import Iterator
from itertools import permutations

from prefrank.reading.schema.ballots import separator_of
from prefrank.reading.schema.candidates.points import Candidate, measures_in
from prefrank.reading.schema.forms import Claims
from prefrank.reading.schema.keys import share_of_rankings
from prefrank.reading.schema.matrix import matrix_columns
from prefrank.reading.schema.sample import Sample
from prefrank.reading.schema.sheets import grids_of_a_form, holds_marks, is_idle
from prefrank.reading.schema.vocabulary import columns_for, squashed


def row_readings(sample: Sample, pool: list[int]) -> Iterator[Candidate]:
    """Yield the readings of a cell that lists names, or of three or more columns that share theirs."""
    yield from (Candidate(1.5, {"ranking": [at]}) for at in sample.others() if separator_of(sample[at]))
    options = [at for at in pool if sample.share_naming(at, [other for other in pool if other != at]) < 0.9]
    if len(options) < 3 or sample[options[0]].numbers:
        return
    picks = [at for at in sample.others(*options) if sample.share_naming(at, options) > 0.9]
    for best, *worst in permutations(picks[:2]) if picks else ():
        roles = {"item": options, "best": [best]} | ({"worst": worst} if worst else {})
        yield Candidate(4 + sample[best].suggests("chosen"), roles)
    measures = [at for at in measures_in(sample) if at not in pool]
    beside = [at + 1 for at in options]
    scores = beside if set(beside) <= set(measures) else measures
    if len(scores) == len(options) and sample.overlap(scores):
        yield from (Candidate(3.6, {"item": options, role: scores}) for role in ("rating", "place"))
    # Later choices are left blank more often.
    options.sort(key=lambda at: -len(sample[at].filled))
    thins_out = len(sample[options[0]].filled) > len(sample[options[-1]].filled)
    for order in [options] if thins_out else [options, options[::-1]]:
        yield Candidate(1.5 + 2 * thins_out, {"item": order})
        for count in measures[:2] if sample.is_key(*options) else ():
            yield Candidate(1.2 + 2.4 * thins_out, {"item": order, "weight": [count]})


def sheet_readings(sample: Sample, *, is_long: bool) -> Iterator[Candidate]:
    """Yield a matrix, and a sheet in each direction, unless the table has a row for each mark already."""
    is_matrix = matrix_columns(sample) is not None
    yield from [Candidate(7.0, shape="matrix")] * is_matrix
    marks = [at for at in sample.others() if holds_marks(sample[at].values) and not is_idle(sample, at)]
    marks = [at for at in marks if not columns_for("weight", [sample.names[at]])]
    grids = grids_of_a_form(sample, marks)
    marks = [at for grid in grids.values() for at in grid] or marks
    if len(marks) < 2 or not sample.table.has_header or (is_long and not grids and not is_matrix):
        return
    # A first column of numbers may name the raters.
    if not sample.overlap([at for at in marks if at]):
        return
    keys = [at for at in sample.others(*marks) if sample.is_key(at) and not sample[at].holds_times]
    keys = sorted(keys, key=lambda at: bool(sample[at].numbers))[:1]
    by_row = share_of_rankings(sample.rows(*marks))
    by_column = share_of_rankings([sample[at].cells for at in marks])
    ways: list[tuple[Claims, float, float]] = [({}, by_row, 0.02), ({"user": keys}, by_row, 0)]
    for key in (sample[at] for at in keys if not (grids or is_matrix or sample[at].numbers)):
        if not key.suggests("user"):
            says_item = key.suggests("item") and squashed(key.name) != "name"
            ways.append(({"item": keys}, by_column * (sample.length > 2), 0.5 if says_item else -0.6))
    for roles, ranked, prior in ways:
        points = 1 + prior + min(len(marks), 6) / 4 + 2 * bool(grids) + 3.5 * is_matrix
        yield Candidate(points, roles, "wide")
        if not is_matrix:
            yield Candidate(points - 0.01 + 3 * (ranked >= 0.8 and len(marks) > 2), roles, "places")
