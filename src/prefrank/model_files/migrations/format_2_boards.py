"""Format 2 kept a leaderboard's scores, offsets and effects apart. Format 3 has one posterior."""

from typing import Any

import numpy as np

from prefrank.model_files.parts import Part

_ERROR_SAMPLES = 128
_SETTINGS_THAT_WERE_OFF = {
    "bradley-terry": {"advantage": False, "levels": False},
    "plackett-luce": {"advantage": False},
}


def migrated(root: Part) -> Part:
    """Return the model in format 3. Format 1 lacks many of the fields."""
    old = root.fields
    effects: dict[str, Any] = {"names": (), "estimate": np.zeros(0), "se": np.zeros(0)} | _fields(
        old.get("effects")
    )
    categories, timeline = _fields(old.get("categories")), old.get("timeline")
    tie = "draw" if effects.get("has_draw_band") else "tie"
    linear = np.array([name != tie for name in effects["names"]], dtype=np.bool_)
    scales = np.ones(linear.sum()) if timeline is None else timeline.fields["units"]
    names = tuple(name for name in effects["names"] if name != tie)
    terms = Part("terms", {"items": old["items"], "effects": names, "scales": scales})
    if categories:
        terms.fields |= {"categories": categories["names"], "cells": categories["cells"]}
    record: dict[str, Any] = {
        name: old[name]
        for name in ("games", "group", "remarks", "pairs", "origin", "last_played", "judges")
        if name in old
    }
    posterior = {
        "method": _method(old),
        "terms": terms,
        "mean": np.concatenate(
            (old["scores"], categories.get("offsets", []), effects["estimate"][linear] * scales)
        ),
        "record": Part("record", record),
        "ties": _ties(old, effects, tie),
        "covariance": _covariance(
            categories.get("covariance", old.get("covariance")), effects["se"][linear] * scales
        ),
        "effect_degrees_of_freedom": effects.get("freedom"),
        "prior_sd": old.get("prior"),
        "timeline": None if timeline is None else _filter(timeline, terms, len(old["scores"])),
    }
    if categories:
        posterior["cells"] = Part(
            "cell-evidence", {name: categories[name] for name in ("sd", "games", "unshrunk", "information")}
        )
    kept = ("warnings", "odds", "log_likelihood", "converged", "prior_is_learnt")
    posterior |= {name: old[name] for name in kept if name in old}
    return Part("leaderboard", {"posterior": Part("posterior", posterior)})


def _fields(part: Part | None) -> dict[str, Any]:
    return {} if part is None else part.fields


def _method(old: dict[str, Any]) -> Part:
    """Spell out the settings whose defaults have changed, so that the method would give this board again."""
    method = old["method"]
    settings = _SETTINGS_THAT_WERE_OFF.get(method.tag, {}) | method.fields
    if settings.get("prior") == "auto" and "prior" in old and not old.get("prior_is_learnt"):
        settings["prior"] = old["prior"] or "none"
    return Part(method.tag, settings)


def _ties(old: dict[str, Any], effects: dict[str, Any], name: str) -> Part:
    if name in effects["names"]:
        value, se = (float(effects[part][effects["names"].index(name)]) for part in ("estimate", "se"))
        model = "band" if name == "draw" else "davidson"
        return Part("ties", {"model": model, "value": value, "se": None if np.isnan(se) else se})
    rate, pairs = old.get("tie_rate"), old["pairs"].fields
    if rate is None:
        chance = pairs["expected"] / pairs["games"]
        rate = min(
            float(pairs["ties"].sum() / max(pairs["games"] @ (4 * chance * (1 - chance)), 1e-300)), 1.0
        )
    return Part("ties", {"value": rate})


def _covariance(covariance: Part | None, effect_se: Any) -> Part | None:
    """The effects' errors were kept apart from the scores', so they come in as independent."""
    if covariance is None:
        return None
    fields, added = dict(covariance.fields), (0, len(effect_se))
    fields["degrees_of_freedom"] = fields.pop("freedom", None)
    fields["own"] = np.append(fields["own"], np.nan_to_num(effect_se) ** 2)
    fields["shared"] = np.ascontiguousarray(
        np.pad(fields["shared"], (added, added if fields["exact"] else (0, 0)))
    )
    fields["group"] = np.pad(fields["group"], added)
    return Part("covariance", fields)


def _filter(timeline: Part, terms: Part, count: int) -> Part:
    """The filter took the players' errors as independent, so their sample begins as independent signs."""
    moved = ("effects", "units", "players", "categories", "cells")
    samples = _ERROR_SAMPLES * (timeline.tag == "dynamic/filter")
    errors = np.random.default_rng(0).choice([-1, 1], (count, samples)).astype(np.float16)
    kept = {name: value for name, value in timeline.fields.items() if name not in moved}
    return Part(timeline.tag, kept | {"terms": terms, "errors": errors})
