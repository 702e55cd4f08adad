"""Personal rankings and leaderboards from ratings, comparisons, rankings, choices and events.

The names in ``__all__`` and ``report`` are public; other submodules are private. Each name is imported on
first use, so that the command line starts quickly and a leaderboard never loads Numba.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefrank import report as report
    from prefrank.cluster import recommend_on_cluster
    from prefrank.cluster.fitting import fit_on_cluster
    from prefrank.collecting.ask import ask
    from prefrank.core.messages import PrefrankError, PrefrankWarning
    from prefrank.evaluation import Evaluation, evaluate
    from prefrank.evidence import Choices, Comparisons, Events, Rankings, Ratings
    from prefrank.leaderboard.answers.matchups import Matchup
    from prefrank.leaderboard.asking import next_pairs
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.methods.borda import Borda
    from prefrank.leaderboard.methods.bradley_terry import BradleyTerry
    from prefrank.leaderboard.methods.constrained import Constrained
    from prefrank.leaderboard.methods.copeland import Copeland
    from prefrank.leaderboard.methods.dynamic import Dynamic
    from prefrank.leaderboard.methods.elo import Elo
    from prefrank.leaderboard.methods.low_rank.method import LowRank
    from prefrank.leaderboard.methods.one_bit.method import OneBit
    from prefrank.leaderboard.methods.plackett_luce import PlackettLuce
    from prefrank.model_files import load, save
    from prefrank.personal.methods.altsvm import AltSVM
    from prefrank.personal.methods.blind_regression.method import BlindRegression
    from prefrank.personal.methods.ease import EASE
    from prefrank.personal.methods.eigenrank.method import EigenRank
    from prefrank.personal.methods.item_mean import ItemMean
    from prefrank.personal.methods.mixed_logit.method import MixedLogit
    from prefrank.personal.methods.multirank.method import MultiRank
    from prefrank.personal.methods.ordinal_factors.method import OrdinalFactors
    from prefrank.personal.methods.popular import Frequent, Popular
    from prefrank.personal.methods.retargeted import Retargeted
    from prefrank.personal.methods.sequence.method import Sequence
    from prefrank.personal.preference import Preference
    from prefrank.personal.ranker import Ranker
    from prefrank.reading import read
    from prefrank.server import collect, serve

__version__ = "0.3.0"

IMPORTING_PROCESS = os.getpid()
_HOMES = {
    "Choices": "evidence",
    "Comparisons": "evidence",
    "Events": "evidence",
    "Rankings": "evidence",
    "Ratings": "evidence",
    "PrefrankError": "core.messages",
    "PrefrankWarning": "core.messages",
    "read": "reading",
    "save": "model_files",
    "load": "model_files",
    "evaluate": "evaluation",
    "Evaluation": "evaluation",
    "Ranker": "personal.ranker",
    "Preference": "personal.preference",
    "Leaderboard": "leaderboard.board",
    "Matchup": "leaderboard.answers.matchups",
    "next_pairs": "leaderboard.asking",
    "ask": "collecting.ask",
    "collect": "server",
    "serve": "server",
    "fit_on_cluster": "cluster.fitting",
    "recommend_on_cluster": "cluster",
}

__all__ = [
    "EASE",
    "AltSVM",
    "BlindRegression",
    "Borda",
    "BradleyTerry",
    "Choices",
    "Comparisons",
    "Constrained",
    "Copeland",
    "Dynamic",
    "EigenRank",
    "Elo",
    "Evaluation",
    "Events",
    "Frequent",
    "ItemMean",
    "Leaderboard",
    "LowRank",
    "Matchup",
    "MixedLogit",
    "MultiRank",
    "OneBit",
    "OrdinalFactors",
    "PlackettLuce",
    "Popular",
    "Preference",
    "PrefrankError",
    "PrefrankWarning",
    "Ranker",
    "Rankings",
    "Ratings",
    "Retargeted",
    "Sequence",
    "ask",
    "collect",
    "evaluate",
    "fit_on_cluster",
    "load",
    "next_pairs",
    "read",
    "recommend_on_cluster",
    "save",
    "serve",
]


def __getattr__(name: str) -> object:
    from prefrank.core.methods import METHODS

    if name == "report":
        return import_module("prefrank.report")
    homes = _HOMES | {entry.class_name: entry.module for entry in METHODS.values()}
    if name not in homes:
        raise AttributeError(f"module 'prefrank' has no attribute {name!r}")
    return getattr(import_module(f"prefrank.{homes[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "report"]
