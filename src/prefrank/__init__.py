"""Personal rankings and leaderboards from ratings, comparisons and rankings, using order alone.

The names in ``__all__`` are the public interface; every submodule is private. Each name is imported on
first use, so that the command line starts quickly and a leaderboard never loads Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefrank.evidence import Comparisons, Rankings, Ratings
    from prefrank.messages import PrefrankError, PrefrankWarning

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
    "Ranker": "personal.ranker",
    "Leaderboard": "leaderboard.board",
}

__all__ = ["Comparisons", "PrefrankError", "PrefrankWarning", "Rankings", "Ratings"]


def __getattr__(name: str) -> object:
    from prefrank.methods import METHODS

    homes = _HOMES | {entry.class_name: entry.module for entry in METHODS.values()}
    if name not in homes:
        raise AttributeError(f"module 'prefrank' has no attribute {name!r}")
    return getattr(import_module(f"prefrank.{homes[name]}"), name)
