"""The table of judges."""

import polars as pl

from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns
from prefrank.leaderboard.answers.scales import whole_if_possible
from prefrank.leaderboard.posterior.judges import Conduct
from prefrank.leaderboard.posterior.posterior import Posterior

_NOTES = {
    Conduct.NONE: "",
    Conduct.RANDOM: "random",
    Conduct.CONTRARY: "contrary",
    Conduct.FIRST_SIDE: "always the first side",
    Conduct.SECOND_SIDE: "always the second side",
}


def judges_table(posterior: Posterior) -> pl.DataFrame:
    """Return the judges who voted, those with the least weight first."""
    if (judges := posterior.record.judges) is None:
        raise PrefrankError(
            "This leaderboard knows no judges. Fit it with bradley-terry or plackett-luce, on votes, marks "
            f"or rankings that name them: {columns(user='NAME')}."
        )
    table = pl.DataFrame(
        {
            "judge": judges.names.values,
            "votes": whole_if_possible(judges.votes),
            "agreement": pl.Series(judges.agreement, nan_to_null=True),
            "weight": judges.weight,
            "first_side": pl.Series(judges.first_side, nan_to_null=True),
            "note": pl.Series([_NOTES[conduct] for conduct in Conduct]).gather(judges.conduct),
        }
        | ({} if judges.harshness is None else {"harshness": judges.harshness})
    )
    return table.filter(pl.col("votes") > 0).sort(pl.col("weight").round(9), maintain_order=True)
