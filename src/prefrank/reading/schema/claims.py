"""Which columns could play each role of a form, by their headers and by the cells beneath."""

import re
from itertools import product

from prefrank.reading.schema.forms import SHARED_ROLES, Claims, Form
from prefrank.reading.schema.id_columns import id_or_name
from prefrank.reading.schema.results import share_explained, side_marks, winning_mark
from prefrank.reading.schema.sample import Sample, looks_numeric
from prefrank.reading.schema.vocabulary import (
    RESULT_MARKS,
    SCORE_STEMS,
    SIDE_STEMS,
    WIN_STEMS,
    Pair,
    columns_for,
    is_id,
    pairs,
    squashed,
)

_PAIRED = {("a", "b"): SIDE_STEMS, ("score_a", "score_b"): SCORE_STEMS, ("wins_a", "wins_b"): WIN_STEMS}
_MEMBER = re.compile(r"(?:team|side)?(?:player|member|partner|p)?(?:\d{1,2}|[ab]|offense|defense|front|back)")


def claims_of(form: Form, sample: Sample, fixed: Claims) -> tuple[Claims, set[str]]:
    """Return the columns that could play each role, and the roles whose columns are the members of a team."""
    found = {role: fixed[role] for role in form.roles if role in fixed}
    if not sample.layout.has_header:
        return {role: _by_position(form, role, sample, fixed) for role in form.roles} | found, set()
    names, teams = sample.layout.names, set[str]()

    def by_header(role: str) -> list[int]:
        taken = {at for other in found if other not in SHARED_ROLES for at in found[other]}
        claims = columns_for(role, ["" if at in taken else name for at, name in enumerate(names)])
        return id_or_name(claims, names, prefer_ids=form.kind in ("ratings", "events"))

    if "winner" in form.needed and not {"winner", "loser"} & found.keys():
        teams |= _winner_and_loser(sample, found)
    if "list" in form.needed and form.kind == "rankings" and not {"list", "item"} & found.keys():
        _list_and_item(sample, found)
    paired = {role for two in _PAIRED for role in two}
    for role in form.needed:
        if role not in found and role not in paired:
            found[role] = by_header(role)
    for two, stems in _PAIRED.items():
        if two[0] in form.roles and not all(role in found for role in two):
            teams |= _two_sides(two, stems, sample, found, by_result="winner" in form.needed)
    if "outcome" in form.needed and "outcome" not in fixed:
        found["outcome"] = _outcome(sample, found)
    for role in form.optional:
        if role not in found:
            found[role] = by_header(role)
    if "team" in form.roles and "team" not in fixed and not _shares_places(form, sample, found):
        found["team"] = []
    if form.kind == "events" and not found["time"] and "time" not in fixed:
        found["time"] = [at for at, name in enumerate(names) if not name and sample.holds_times(at)]
    return {role: found[role] for role in form.roles}, teams


def _winner_and_loser(sample: Sample, found: Claims) -> set[str]:
    """Find pairs such as candidate_chosen and candidate_not_chosen, or winner1 and winner2 for a team."""
    names = sample.layout.names
    options = list(pairs(names, RESULT_MARKS))
    if members := _members(options, sample):
        found["winner"], found["loser"] = members
        return {"winner", "loser"}
    options = [pair for pair in options if pair.stem in SIDE_STEMS and (pair.stem or len(pair.marks[0]) > 1)]
    named = [pair for pair in options if not is_id(names[pair.first])] or options
    if named and not (columns_for("winner", names) and columns_for("loser", names)):
        found["winner"], found["loser"] = [pair.first for pair in named], [pair.second for pair in named]
    return set()


def _members(options: list[Pair], sample: Sample) -> tuple[list[int], list[int]] | None:
    """Return the columns of two teams, if several pairs differ only in the number of a player."""
    names = sample.layout.names
    options = [pair for pair in options if _MEMBER.fullmatch(pair.stem) or pair.stem in ("", "partner")]
    options = [pair for pair in options if not is_id(names[pair.first])] or options
    # In a1, a2, b1, b2 the letter is the side; so the kinds of mark are tried in their order of preference.
    for marks in dict.fromkeys(sorted((pair.marks for pair in options), key=lambda m: m[0].isdigit())):
        alike = [pair for pair in options if pair.marks == marks]
        if marks[0].isdigit():
            # In team1_player2, the first number is the side.
            alike = [p for p in alike if re.findall(r"\d", names[p.second])[0] == marks[1]]
            alike = [p for p in alike if re.findall(r"\d", names[p.first])[0] == marks[0]]
        if len(alike) > 1:
            return [pair.first for pair in alike], [pair.second for pair in alike]
    return None


def _two_sides(
    two: tuple[str, str], stems: set[str], sample: Sample, found: Claims, by_result: bool
) -> set[str]:
    names = sample.layout.names
    taken = {at for role in found if role not in (*two, *SHARED_ROLES) for at in found[role]}
    every = pairs(names, RESULT_MARKS) if by_result else pairs(names)
    options = [pair for pair in every if not {pair.first, pair.second} & taken]
    known = [pair for pair in options if pair.stem in stems]
    if any(role in found for role in two):
        turned = [pair._replace(first=pair.second, second=pair.first) for pair in options]
        known = [
            p for p in options + turned if [p.first] == found.get(two[0]) or [p.second] == found.get(two[1])
        ]
    elif two == ("a", "b"):
        if members := _members(options, sample):
            found["a"], found["b"] = members
            return {"a", "b"}
        unknown = [pair for pair in options if pair.stem not in {*SCORE_STEMS, *WIN_STEMS, "loser"}]
        known = _likeliest_sides(known or unknown, sample, found.get("outcome", []))
    elif len(found.get("a", ())) == len(found.get("b", ())) == 1:
        # The user may have named the sides the other way round.
        marks = side_marks(names[found["a"][0]], names[found["b"][0]])
        known = [p._replace(first=p.second, second=p.first) if p.marks[::-1] == marks else p for p in known]
    found.setdefault(two[0], [pair.first for pair in known])
    found.setdefault(two[1], [pair.second for pair in known])
    return set()


def _likeliest_sides(options: list[Pair], sample: Sample, outcome: list[int]) -> list[Pair]:
    """Prefer the two columns that the outcomes speak of, and then names to ids."""
    names = sample.layout.names

    def merit(pair: Pair) -> tuple[int, bool, bool]:
        spoken = {squashed(row[at]) for row in sample.rows for at in outcome}
        own = {*pair.marks, squashed(names[pair.first]), squashed(names[pair.second])}
        named = sum(row[at] in (row[pair.first], row[pair.second]) for row in sample.rows for at in outcome)
        return named, bool(spoken & own), not is_id(names[pair.first])

    best = max(map(merit, options), default=None)
    return [pair for pair in options if merit(pair) == best]


def _outcome(sample: Sample, found: Claims) -> list[int]:
    """Keep the claims that the cells bear out. Failing a known header, take a column of spelled results."""
    claims, names = found["outcome"], sample.layout.names
    if not found["a"] or not found["b"]:
        return claims
    a, b = found["a"][0], found["b"][0]
    if not claims:
        marks = side_marks(names[a], names[b])
        flags = [at for at, name in enumerate(names) if winning_mark(name, marks)]
        free = [at for at in range(len(names)) if at not in found["a"] + found["b"]]
        spelled = [at for at in free if _could_be_unnamed_outcome(sample, a, b, at)]
        has_scores = bool(found["score_a"] or columns_for("loser", names))
        return [] if has_scores else flags if len(flags) == 1 else spelled
    return [at for at in claims if share_explained(sample, a, b, at) >= 0.5] or claims


def _could_be_unnamed_outcome(sample: Sample, a: int, b: int, at: int) -> bool:
    """Left, right or a side's name may as well say who served or hosted, so only these spellings count."""
    cells = {cell.lower() for cell in sample.columns[at]}
    is_result = cells <= {"w", "l", "d", "win", "loss", "draw"} or all(
        re.search(r"\d ?[-–] ?\d", x) for x in cells
    )
    is_other = sample.holds_times(at) or re.search(
        "half|ht$|season|record", squashed(sample.layout.names[at])
    )
    return is_result and not is_other and share_explained(sample, a, b, at, in_words=True) >= 0.9


def _list_and_item(sample: Sample, found: Claims) -> None:
    """A track or a game may be a list or an item. A list is what holds each item, and each place, once."""
    names = sample.layout.names
    places = found.get("place") or columns_for("place", names)
    lists = columns_for("list", names) or (
        [] if columns_for("user", names) else columns_for("venue", names) or columns_for("time", names)
    )
    lists = id_or_name(lists, names, prefer_ids=False)
    items = columns_for("item", ["" if at in lists else name for at, name in enumerate(names)])
    items = [at for at in items if not columns_for("team", [names[at]])] or items
    items = id_or_name(items, names, prefer_ids=False)
    if len(places) == 1 and len(lists) * len(items) > 1:
        fitting = [(one, item) for one, item in product(lists, items) if sample.is_key(one, item)]
        if fitting:
            lists, items = (list(dict.fromkeys(side)) for side in zip(*fitting, strict=True))
    found["list"], found["item"] = lists, items


def _shares_places(form: Form, sample: Sample, found: Claims) -> bool:
    """Whether no team has two places in one list. Team-mates who race each other do."""
    columns = [found[role] for role in (form.needed[0], "team", "place")]
    if any(len(claims) != 1 for claims in columns):
        return False
    rows = [tuple(row[claims[0]] for claims in columns) for row in sample.rows]
    return len(set(rows)) == len({row[:2] for row in rows})


def _by_position(form: Form, role: str, sample: Sample, fixed: Claims) -> list[int]:
    """Without a header, the columns are ``user, item``, perhaps a rating, and perhaps a time."""
    width = len(sample.layout.names)
    if form.needed == ("a", "b") and width == 2:
        return [form.needed.index(role)] if role in form.needed else []
    if not sample.rows or form.needed[:2] != ("user", "item") or role not in (*form.needed, "time"):
        return []
    at = len(form.needed) if role == "time" else form.needed.index(role)
    if at >= width or form.kind == "rankings" or any(at in found for found in fixed.values()):
        return []
    if role == "time":
        return [at] if width == at + 1 and sample.holds_times(at) else []
    if role == "rating":
        return (
            [at]
            if any(looks_numeric(row[at]) for row in sample.rows[:5]) and not sample.holds_times(at)
            else []
        )
    return [at]
