"""Checks of the arguments that the answers share."""

from numbers import Integral

from prefrank.core.messages import PrefrankError, quoted
from prefrank.leaderboard.posterior.covariance import Covariance
from prefrank.leaderboard.posterior.posterior import Posterior


def check_whole(value: object, what: str) -> None:
    """Refuse anything but a whole number of at least 1."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
        raise PrefrankError(f"{what} must be a whole number of at least 1, not {quoted(value)}.")


def require_intervals(posterior: Posterior, what: str) -> Covariance:
    """Return the covariance of the scores, which ``what`` needs."""
    if (covariance := posterior.standings.covariance) is None:
        raise PrefrankError(
            f"{what} needs intervals, and {posterior.method.name} gives none. Use bradley-terry."
        )
    return covariance


def scored_code(posterior: Posterior, item: object) -> int:
    """Return the code of an item, which must have a score."""
    code = posterior.items.code(item)
    if posterior.record.group[code] < 0:
        raise PrefrankError(f"{quoted(item)} is unranked, since no game of it counts. Name another item.")
    return code
