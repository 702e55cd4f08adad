"""Whether to go on collecting, in plain words."""

import math
from typing import TYPE_CHECKING, Any

import polars as pl

from prefrank.core.messages import counted, quoted, some_of
from prefrank.leaderboard.answers.findings import SETTLED, more_to_reach, reliability_in_words, worth_in_words

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard

_NO_VOTES = "No votes yet"
_NO_PEOPLE = "No votes from people yet"
_ENOUGH = 0.8
"""The usual bar for the reliability of a comparative-judgement study."""
_MIN_GAMES = 8
"""With fewer games than this for the average item, the reliability is itself too unsure to act on."""
_LOW_RELIABILITY, _MANY_GAMES = 0.4, 60
"""A reliability this low after this many games each means that the scores have an SD under 0.2."""


def advice(board: "Leaderboard | None", table: pl.DataFrame | None, items: int, votes: int) -> dict[str, str]:
    """Return a ``verdict`` of a few words, and the ``reason`` for it. ``votes`` counts only people's."""
    if board is None or table is None:
        return _said(_NO_VOTES, "Send each judge their link.")
    if not votes:
        return _said(_NO_PEOPLE, "Send each judge their link. Until they vote, the board is the machine's.")
    said = _of_a_board(board, table, items, votes)
    if board.proxy is None:
        return said
    added, flattered = worth_in_words(board.proxy, "vote") or "next to nothing so far", board.proxy.flattered
    return _said(
        said["verdict"],
        said["reason"],
        f"The machine's votes are a proxy for the people's, and are worth {added}.",
        f"It flatters {some_of(flattered, len(flattered))}." * bool(flattered),
    )


def _of_a_board(board: "Leaderboard", table: pl.DataFrame, items: int, votes: int) -> dict[str, str]:
    if unjudged := items - len(table):
        verb = "has" if unjudged == 1 else "have"
        return _said("Go on", f"{unjudged:,} of the {items:,} entries {verb} no vote yet.")
    if table["group"].n_unique() > 1:
        return _said("Go on", "Some groups of entries have not met yet, so they cannot be put in one order.")
    # A proxy can replace half of the votes that are needed at first. The rest must show how good it is.
    worth = 0 if board.proxy is None else min(board.proxy.worth, _MIN_GAMES * items / 4)
    reliability, games = board.reliability or 0.0, 2 * (votes + worth) / items
    if games < _MIN_GAMES:
        missing = counted(math.ceil(_MIN_GAMES * items / 2 - votes - worth), "more vote")
        return _said("Go on", f"It is too early to trust the order. Look again after {missing}.")
    state = f"{reliability_in_words(reliability).capitalize()}."
    if reliability >= SETTLED:
        return _said("You can stop", state, _first_place(table))
    if reliability >= _ENOUGH:
        more = _votes_to_reach(SETTLED, reliability, votes)
        return _said("Enough for most purposes", state, more, _first_place(table))
    if reliability < _LOW_RELIABILITY and games >= _MANY_GAMES:
        return _said(
            "More votes will hardly help",
            "The entries are nearly equal, or the judges do not agree on what is better. Check the judges' "
            "flags, and the question that they are asked.",
        )
    return _said("Go on", state, _votes_to_reach(_ENOUGH, reliability, votes))


def with_the_judges(said: dict[str, str], judges: list[dict[str, Any]]) -> dict[str, str]:
    """Add what the organiser can do about the judges: ask them for more, or look at those who are flagged."""
    asked = [x for x in judges if x["role"] in ("judge", "crowd") and not (x["revoked"] or x["excluded"])]
    sentences = [said["reason"]]
    if not asked:
        sentences = [] if said["verdict"] in (_NO_VOTES, _NO_PEOPLE) else sentences
        sentences.append("Nobody can vote now: add judges below.")
    elif said["verdict"] == "Go on" and all(x["votes"] >= x["target"] for x in asked):
        sentences.append("Every judge has done their share, so ask them for more, or add judges.")
    if flagged := [x["name"] for x in judges if x["flag"] and not x["excluded"]]:
        sentences.append(f"See the flag on {some_of(flagged, len(flagged))} below.")
    return _said(said["verdict"], *sentences)


def _votes_to_reach(goal: float, reliability: float, votes: int) -> str:
    if reliability < _LOW_RELIABILITY:
        return ""
    rounded = math.ceil(more_to_reach(goal, reliability, votes))
    return f"About {counted(rounded, 'more vote')} would bring the reliability to {goal}."


def _first_place(table: pl.DataFrame) -> str:
    first = table["item"][0]
    if table["worst_rank"][0] == 1:
        return f"{quoted(first)} is clearly first."
    rivals = counted(int((table["best_rank"] == 1).sum()) - 1, "other")
    return f"{quoted(first)} leads, and {rivals} could still be first."


def _said(verdict: str, *sentences: str) -> dict[str, str]:
    return {"verdict": verdict, "reason": " ".join(filter(None, sentences))}
