"""Remarks on a recognised table: the columns that were not used, and those that could change the answer."""

from prefrank.core.messages import quoted, some_of, warn
from prefrank.core.spelling import columns
from prefrank.reading.schema.forms import SIDES, Request, Roles
from prefrank.reading.schema.sample import Sample, claimed
from prefrank.reading.schema.vocabulary import RESULT_MARKS, SIDE_MARKS, columns_for, pairs, squashed


def unused_columns(roles: Roles) -> list[str]:
    """Name the columns of the user's table that play no part."""
    table = roles.table
    return [*table.left_behind, *map(table.shown, [] if table.description else _unused(roles))]


def _unused(roles: Roles) -> list[int]:
    return roles.table.unused([*claimed(roles.columns), *roles.covariates.values()])


def remark_on(sample: Sample, roles: Roles, request: Request) -> None:
    """Warn of what may not have been meant."""
    table = roles.table
    if table.description:
        return
    if "place" in roles.guessed and squashed(roles.name("place")) == "order":
        warn(
            '"order" is taken as the result, with 1 as the best. For a running order, pass '
            f"{columns(rating='NAME')}."
        )
    for role, rivals in roles.rivals.items():
        if role not in ("score_a", "score_b", "prompt"):
            names = some_of(map(table.shown, rivals))
            warn(
                f"Each of {names} could be the {role}, so none is used. Choose with "
                f"{columns(**{role: 'NAME'})}."
            )
    unused = [at for at in _unused(roles) if at not in claimed(roles.rivals)]
    may_count = "weight" not in request.given and not {"weight", "wins_a"} & roles.columns.keys()
    if roles.form.kind == "comparisons":
        playing = [at for role in SIDES for at in roles.columns.get(role, ())]
        _warn_of_team_mates(sample, playing, unused)
        if may_count:
            _warn_of_counts(sample, playing, unused)
    elif roles.form.kind == "ratings" and may_count:
        for at in set(columns_for("weight", table.names)).intersection(unused):
            warn(
                f"Each rater counts once, whatever their {quoted(table.names[at])} says. To count some more "
                "than others, give places with a weight column."
            )


def _warn_of_counts(sample: Sample, playing: list[int], unused: list[int]) -> None:
    of_one_side = {at for pair in pairs(sample.names, SIDE_MARKS + RESULT_MARKS) for at in pair[:2]}
    counts = [
        sample.table.shown(at)
        for at in unused
        if at not in of_one_side
        and sample[at].is_whole
        and not (sample.is_bookkeeping(at) or sample[at].holds_times)
        if 0 <= min(x := sample[at].numbers) < max(x) > 1 and x != [x[0] + nth for nth in range(len(x))]
    ]
    if counts and (
        len({frozenset(row) for row in sample.rows(*playing)}) < sample.length or len(unused) == 1
    ):
        warn(
            f"Each row of {sample.table.name} counts as one game, and {some_of(counts, most=3)} is "
            f"not used. If such a column counts games, pass {columns(weight='NAME')}; {columns(weight=None)} "
            "says that none does."
        )


def _warn_of_team_mates(sample: Sample, playing: list[int], unused: list[int]) -> None:
    players = {cell for at in playing for cell in sample[at].values}
    mates = [
        sample.table.shown(at)
        for at in unused
        if 2 * sum(cell in players for cell in sample[at].filled) >= len(sample[at].filled) > 0
        if not sample[at].numbers and sample.share_naming(at, playing) <= 0.1
    ]
    if mates:
        warn(
            f"In {sample.table.name}, {some_of(mates)} also names players, and is not used. For "
            "teams, give a side's role to each of its columns."
        )
