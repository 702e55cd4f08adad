"""A personal model of format 1 or 2, as format 3 holds it."""

from typing import Any

import numpy as np

from prefrank.core.messages import note
from prefrank.model_files.parts import Part, transformed

_DROPPED = {
    "margins/scorer": ("new_user_steps",),
    "ordinal-factors/pattern": ("degree_damping", "largest_feature"),
    "ordinal-factors/items": ("constants",),
}
_RENAMED = {
    "ease/scorer": {"pool": "regressed"},
    "ordinal-factors/pattern": {"given": "inputs", "taken": "outputs"},
}


def migrated(root: Part) -> Part:
    """Return the model in format 3."""
    fields = transformed(root, _with_current_fields).fields
    method, scorer, old = fields["method"], fields["scorer"], fields["history"].fields
    if method.tag == "popular":
        own = scorer.fields
        scorer = Part(
            "popular/scorer", {"method": method, "user_count": own["user_count"], "shares": own["means"]}
        )
    if method.tag == "ease" and scorer.fields["asking"].tag == "events":
        scorer.fields["asking"] = _each_item_once(scorer.fields["asking"].fields)
    evidence = fields.pop("evidence", None) or scorer.fields.get("asking") or _only_who_met_what(old)
    return Part(
        "ranker",
        fields | {"scorer": scorer, "history": Part("history", {"evidence": evidence, "crowd": _crowd(old)})},
    )


def _with_current_fields(part: Part) -> Part:
    if part.tag == "sequence/scorer":
        return _to_be_fitted_again(part.fields)
    dropped, renamed = _DROPPED.get(part.tag, ()), _RENAMED.get(part.tag, {})
    return Part(
        part.tag,
        {renamed.get(name, name): value for name, value in part.fields.items() if name not in dropped},
    )


def _to_be_fitted_again(scorer: dict[str, Any]) -> Part:
    """The signals of what comes next have changed, so the old tables and weights give way to a new fit."""
    catalogue = scorer["offered"].fields
    old = catalogue["model"].fields
    if old.get("tables") is not None:
        note(
            "What comes next is worked out differently since this model was saved. It is fitted again on "
            "first use, from the histories in the file, so its lists may change. Fit the data again to save "
            "that wait."
        )
    asking, counts_middling = scorer["asking"], old["constants"].fields["middling_counts"]
    inputs = {name: old[name] for name in ("evidence", "item_features", "user_features", "seed")}
    pending = {
        "inputs": Part("sequence/inputs", inputs | {"counts_middling": counts_middling}),
        "position": catalogue["position"],
        "grown": asking if len(asking.fields["item"]) > len(old["evidence"].fields["item"]) else None,
    }
    model = {
        "item_count": len(asking.fields["items"].fields["values"]),
        "item_features": catalogue["features"],
        "ratings": old["evidence"] if old["evidence"].tag == "ratings" else None,
        "counts_middling": counts_middling,
        "pending": Part("sequence/pending", pending),
    }
    own = {name: scorer[name] for name in ("asking", "newcomers", "user_features")}
    return Part("sequence/scorer", own | {"model": Part("sequence/model", model)})


def _each_item_once(events: dict[str, Any]) -> Part:
    """The weights of ease were fitted to rows of 0 and 1, so its users keep their scores on such rows."""
    starts = events["starts"]
    user, item = np.unique([np.repeat(np.arange(len(starts) - 1), np.diff(starts)), events["item"]], axis=1)
    rows = {"starts": np.searchsorted(user, np.arange(len(starts))), "item": item.astype(np.int32)}
    return Part("events", events | rows | {"weight": np.ones(len(item)), "time": None})


def _crowd(history: dict[str, Any]) -> Part:
    """Format 1 kept no popularity, so it is taken from who met what."""
    liked, met = history.get("liked"), history["item"]
    if liked is None:
        liked = np.bincount(met, minlength=len(history["crowd"])) / max(len(met), 1)
    lacks_order = history.get("lacks_order", False)
    fields = {
        "items": history["items"],
        "merit": history["crowd"],
        "popularity": liked,
        "lacks_order": lacks_order,
    }
    return Part("crowd", fields)


def _only_who_met_what(history: dict[str, Any]) -> Part:
    note(
        "This model was saved without its users' ratings or games, so it ranks as before, but cannot add "
        "newer ones to them. Fit it again if you need that."
    )
    rows = {name: history[name] for name in ("users", "items", "starts", "item")}
    return Part("events", rows | {"weight": np.ones(len(history["item"]))})
