"""Personal rankings and leaderboards from ratings, comparisons and rankings, using order alone.

The names in ``__all__`` and ``report`` are public; other submodules are private. Each name is imported on
first use, so that the command line starts quickly and a leaderboard never loads Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefrank.cluster import recommend_on_cluster
    from prefrank.evaluation import Evaluation, evaluate
    from prefrank.evidence import Comparisons, Rankings, Ratings
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.borda import Borda
    from prefrank.leaderboard.bradley_terry import BradleyTerry
    from prefrank.leaderboard.constrained import Constrained
    from prefrank.leaderboard.low_rank import LowRank
    from prefrank.leaderboard.matchup import Matchup
    from prefrank.leaderboard.one_bit import OneBit
    from prefrank.leaderboard.plackett_luce import PlackettLuce
    from prefrank.messages import PrefrankError, PrefrankWarning
    from prefrank.personal.altsvm import AltSVM
    from prefrank.personal.blind_regression import BlindRegression
    from prefrank.personal.eigenrank import EigenRank
    from prefrank.personal.item_mean import ItemMean
    from prefrank.personal.multirank import MultiRank
    from prefrank.personal.ordinal_factors import OrdinalFactors
    from prefrank.personal.preference import Preference
    from prefrank.personal.ranker import Ranker
    from prefrank.personal.retargeted import Retargeted
    from prefrank.reading import read
    from prefrank.storage import load, save

_HOMES = {
    "Comparisons": "evidence",
    "Rankings": "evidence",
    "Ratings": "evidence",
    "PrefrankError": "messages",
    "PrefrankWarning": "messages",
    "read": "reading",
    "save": "storage",
    "load": "storage",
    "evaluate": "evaluation",
    "Evaluation": "evaluation",
    "Ranker": "personal.ranker",
    "Preference": "personal.preference",
    "Leaderboard": "leaderboard.board",
    "Matchup": "leaderboard.matchup",
    "recommend_on_cluster": "cluster",
}

__all__ = [
    "AltSVM",
    "BlindRegression",
    "Borda",
    "BradleyTerry",
    "Comparisons",
    "Constrained",
    "EigenRank",
    "Evaluation",
    "ItemMean",
    "Leaderboard",
    "LowRank",
    "Matchup",
    "MultiRank",
    "OneBit",
    "OrdinalFactors",
    "PlackettLuce",
    "Preference",
    "PrefrankError",
    "PrefrankWarning",
    "Ranker",
    "Rankings",
    "Ratings",
    "Retargeted",
    "evaluate",
    "load",
    "read",
    "recommend_on_cluster",
    "save",
]


def __getattr__(name: str) -> object:
    from prefrank.methods import METHODS

    homes = _HOMES | {entry.class_name: entry.module for entry in METHODS.values()}
    if name not in homes:
        raise AttributeError(f"module 'prefrank' has no attribute {name!r}")
    return getattr(import_module(f"prefrank.{homes[name]}"), name)


def __dir__() -> list[str]:
    return __all__
