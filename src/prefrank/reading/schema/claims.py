"""Which columns could play each role of a form, by their headers and by the cells beneath."""

import re
from itertools import chain, product

from prefrank.reading.schema.forms import SHARED_ROLES, Claims, Form, Request, column_named
from prefrank.reading.schema.keys import item_of_tasks, tasks_of, time_column
from prefrank.reading.schema.results import shares_in, winning_side
from prefrank.reading.schema.sample import Column, Sample, claimed, number
from prefrank.reading.schema.vocabulary import (
    RESULT_MARKS,
    SCORE_STEMS,
    SIDE_STEMS,
    WIN_STEMS,
    Pair,
    columns_for,
    families,
    id_or_name,
    is_id,
    pairs,
    side_marks,
    squashed,
)

_PAIRED = {("a", "b"): SIDE_STEMS, ("score_a", "score_b"): SCORE_STEMS, ("wins_a", "wins_b"): WIN_STEMS}
_MEMBER = re.compile(r"(?:team|side)?(?:player|member|partner|p)?(?:\d{1,2}|[ab]|offense|defense|front|back)")
_SECOND_ORDER = re.compile(r"swap|revers|flip|^(g|game|order)2|order2$|ba$")


def claims_of(form: Form, sample: Sample, fixed: Claims, request: Request) -> tuple[Claims, set[str]]:
    """Return the columns that could play each role, and the roles that take all of theirs together."""
    found = {role: fixed[role] for role in form.roles if role in fixed}
    if not sample.table.has_header:
        return {role: _by_position(form, role, sample, fixed) for role in form.roles} | found, set()
    names, several = sample.names, {"ties", "task", *fixed}

    def by_header(role: str) -> list[int]:
        taken = claimed(found, *SHARED_ROLES)
        claims = columns_for(role, ["" if at in taken else name for at, name in enumerate(names)])
        claims = [at for at in claims if role != "rating" or not _only_counts(sample[at])]
        return id_or_name(claims, names, prefer_ids=form.kind in ("ratings", "events"))

    if "winner" in form.needed and not {"winner", "loser"} & found.keys():
        several |= _winner_and_loser(sample, found)
    if "list" in form.needed and form.kind == "rankings" and not {"list", "item"} & found.keys():
        _list_and_item(sample, found)
    if form.kind == "choices":
        _task_and_pick(sample, found, request)
    for role in form.needed:
        if role not in found and role not in chain(*_PAIRED):
            found[role] = by_header(role)
    for two, stems in _PAIRED.items():
        if two[0] in form.roles and not all(role in found for role in two):
            several |= _two_sides(two, stems, sample, found, by_result="winner" in form.needed)
    if "outcome" in form.needed and "outcome" not in fixed and found["a"] and found["b"]:
        found["outcome"] = _outcome(sample, found, request)
        if len(found["outcome"]) == 2 and _SECOND_ORDER.search(squashed(names[found["outcome"][1]])):
            several.add("outcome")
    if not all(found[role] for role in form.needed):
        return {role: found.get(role, []) for role in form.roles}, several
    for role in form.optional:
        if role not in found:
            found[role] = by_header(role)
    if "team" in form.roles and "team" not in fixed and not _shares_places(form, sample, found):
        found["team"] = []
    if "time" in form.roles and "time" not in fixed:
        found["time"] = time_column(sample, found)
    if "a" in found and "neutral" not in fixed and "opp" in squashed(names[found["b"][0]]):
        # A team's own log says in each row whether it played at home.
        venues = ({"home", "away", "neutral"}, {"h", "a", "n"})
        found["neutral"] = found["neutral"] or [
            at
            for at in sample.others(*claimed(found))
            if any({*map(str.lower, sample[at].values)} <= x for x in venues)
        ]
    return {role: found[role] for role in form.roles}, several


def _only_counts(column: Column) -> bool:
    """Marks may be sorted, but they do not go up by one in a dozen rows, unless the header insists."""
    steps = len(column.numbers) - 1
    is_dense = column.numbers_the_rows and column.numbers[-1] - column.numbers[0] == steps > 10
    return is_dense and squashed(column.name) != "rating"


def _winner_and_loser(sample: Sample, found: Claims) -> set[str]:
    """Find pairs such as candidate_chosen and candidate_not_chosen, or winner1 and winner2 for a team."""
    names = sample.names
    options = list(pairs(names, RESULT_MARKS))
    if members := _members(options, names):
        found["winner"], found["loser"] = members
        return {"winner", "loser"}
    options = [pair for pair in options if pair.stem in SIDE_STEMS and (pair.stem or len(pair.marks[0]) > 1)]
    named = [pair for pair in options if not is_id(names[pair.first])] or options
    if named and not (columns_for("winner", names) and columns_for("loser", names)):
        found["winner"], found["loser"] = [pair.first for pair in named], [pair.second for pair in named]
    return set()


def _members(options: list[Pair], names: list[str]) -> tuple[list[int], list[int]] | None:
    """Return the columns of two teams, if several pairs differ only in the number of a player."""
    options = [pair for pair in options if _MEMBER.fullmatch(pair.stem) or pair.stem in ("", "partner")]
    options = [pair for pair in options if not is_id(names[pair.first])] or options
    # In a1, a2, b1, b2 the letter is the side; so the kinds of mark are tried in their order of preference.
    for marks in dict.fromkeys(sorted((pair.marks for pair in options), key=lambda m: m[0].isdigit())):
        alike = [pair for pair in options if pair.marks == marks]
        if marks[0].isdigit():
            # In team1_player2, the first number is the side.
            alike = [
                p for p in alike if tuple(re.findall(r"\d", squashed(names[at]))[0] for at in p[:2]) == marks
            ]
        if len(alike) > 1:
            return [pair.first for pair in alike], [pair.second for pair in alike]
    return None


def _two_sides(
    two: tuple[str, str], stems: set[str], sample: Sample, found: Claims, by_result: bool
) -> set[str]:
    names = sample.names
    taken = set(claimed(found, *two, *SHARED_ROLES))
    every = pairs(names, RESULT_MARKS) if by_result else pairs(names)
    options = [pair for pair in every if not {pair.first, pair.second} & taken]
    known = [pair for pair in options if pair.stem in stems]
    if any(role in found for role in two):
        options += [pair._replace(first=pair.second, second=pair.first) for pair in options]
        known = [p for p in options if [p.first] == found.get(two[0]) or [p.second] == found.get(two[1])]
    elif two == ("a", "b"):
        if members := _members(options, names):
            found["a"], found["b"] = members
            return {"a", "b"}
        # Two columns that often repeat each other hold marks, whatever they are called.
        options = [
            pair
            for pair in options
            if sample.length < 20 or sample.share_naming(pair.first, [pair.second]) < 0.15
        ]
        # Beside a third player, the first two are not the two sides.
        thirds = {own.get("1"): own["3"] for own in families(names).values() if "3" in own}
        options = [
            x for x in options if x.first not in thirds or not sample.are_rivals(x.first, thirds[x.first])
        ]
        known = [pair for pair in known if pair in options]
        unknown = [pair for pair in options if pair.stem not in {*SCORE_STEMS, *WIN_STEMS, "loser"}]
        sharing = [pair for pair in unknown if sample.are_rivals(*pair[:2])]
        known = _likeliest_sides(known or sharing or unknown, sample, found.get("outcome", []))
    elif len(found.get("a", ())) == len(found.get("b", ())) == 1:
        # The user may have named the sides the other way round.
        marks = side_marks(names[found["a"][0]], names[found["b"][0]])
        known = [p._replace(first=p.second, second=p.first) if p.marks[::-1] == marks else p for p in known]
    found.setdefault(two[0], [pair.first for pair in known])
    found.setdefault(two[1], [pair.second for pair in known])
    return set()


def _likeliest_sides(options: list[Pair], sample: Sample, outcome: list[int]) -> list[Pair]:
    """Prefer the two columns that the outcomes speak of, and then names to ids."""
    names, spoken = sample.names, {squashed(cell) for at in outcome for cell in sample[at].values}

    def merit(pair: Pair) -> tuple[float, bool, bool]:
        own = {*pair.marks, squashed(names[pair.first]), squashed(names[pair.second])}
        return (
            sum(sample.share_naming(at, pair[:2]) for at in outcome),
            bool(spoken & own),
            not is_id(names[pair.first]),
        )

    best = max(map(merit, options), default=None)
    return list({pair[:2]: pair for pair in options if merit(pair) == best}.values())


def _outcome(sample: Sample, found: Claims, request: Request) -> list[int]:
    """Keep the claims that the cells bear out. Failing a known header, take a column of spelled results."""
    a, b, names = found["a"][0], found["b"][0], sample.names

    def explained(at: int) -> float:
        return shares_in(sample, a, b, at, request.outcomes)[1]

    if claims := found["outcome"]:
        return [at for at in claims if len(claims) > 1 and explained(at) >= 0.5] or claims
    if found["score_a"] or columns_for("loser", names):
        return []
    free = sample.others(*claimed(found))
    free = [at for at in free if not re.search("half|ht$|season|record|toss|set", squashed(names[at]))]
    flags = [at for at in free if winning_side([names[a], names[b], names[at]])]
    # Left, right or a side's name may as well say who served or hosted, so those need a word in the header.
    return flags[: len(flags) == 1] or [
        at
        for at in free
        if sample[at].suggests("outcome") or request.outcomes or _spells_results(sample[at].values)
        if not sample[at].holds_times
        and (request.outcomes or not sample[at].numbers)
        and explained(at) >= 0.9
        if not request.outcomes or request.outcomes.keys() & {cell.lower() for cell in sample[at].values}
    ]


def _spells_results(values: set[str]) -> bool:
    cells = {cell.lower() for cell in values}
    return cells <= {"w", "l", "d", "win", "loss", "draw"} or all(
        re.search(r"\d ?[-–] ?\d", x) for x in cells
    )


def _list_and_item(sample: Sample, found: Claims) -> None:
    """A track or a game may be a list or an item. A list is what holds each item, and each place, once."""
    names = sample.names
    places = found.get("place") or columns_for("place", names)
    lists = columns_for("list", names) or (
        [] if columns_for("user", names) else columns_for("venue", names) or columns_for("time", names)
    )
    lists = id_or_name(lists, names, prefer_ids=False)
    items = columns_for("item", ["" if at in lists else name for at, name in enumerate(names)])
    items = [at for at in items if not columns_for("team", [names[at]])] or items
    items = id_or_name(items, names, prefer_ids=False)
    if len(places) == 1 and len(lists) * len(items) > 1:
        if fitting := [(one, item) for one, item in product(lists, items) if sample.is_key(one, item)]:
            lists, items = (list(dict.fromkeys(side)) for side in zip(*fitting, strict=True))
    elif len(places) == len(lists) == len(items) == 1 and sample[items[0]].suggests("team"):
        # A team that has several rows at its place has members, whatever their column is called.
        team = [*lists, *items]
        members = [at for at in sample.others(*team) if sample[at].repeats and sample.is_key(*lists, at)]
        members = [at for at in members if not sample[at].numbers] or members
        if members and sample.is_fixed(places[0], team) and not sample.is_key(*team):
            found.setdefault("team", items)
            items = members
    found["list"], found["item"] = lists, items


def _task_and_pick(sample: Sample, found: Claims, request: Request) -> None:
    """Choices show as one 1 in each group of rows. The header or a −1 must say that the 1 is a pick."""
    flags = found.get("chosen") or [
        at
        for at in sample.others(*claimed(found))
        if len(sample[at].values) <= 3
        if "task" in found or sample[at].suggests("chosen") or {"-1", "-1.0", "worst"} & sample[at].values
    ]
    for at in flags:
        if tasks := tasks_of(sample, at, found):
            found |= tasks | {"chosen": [at]}
            break
    for role in ("task", "chosen", "user"):
        found.setdefault(
            role, [at for at in columns_for(role, sample.names) if role != "chosen" or found["task"]]
        )
    if found["task"] and found["chosen"] and "item" not in found:
        attributes = [column_named(name, sample.table) for name in request.covariates]
        found["item"] = item_of_tasks(sample, found, [at for at in attributes if at is not None])


def _shares_places(form: Form, sample: Sample, found: Claims) -> bool:
    """Whether no team has two places in one list. Team-mates who race each other do."""
    owner, team, place = (found[role] for role in (form.needed[0], "team", "place"))
    return len(team) == 1 and sample.distinct(*owner, *team, *place) == sample.distinct(*owner, *team)


def _by_position(form: Form, role: str, sample: Sample, fixed: Claims) -> list[int]:
    """Without a header, the columns are ``user, item``, perhaps a rating, and perhaps a time."""
    width = len(sample)
    if form.needed == ("a", "b") and width == 2:
        return [form.needed.index(role)] if role in form.needed else []
    if not sample.length or form.needed[:2] != ("user", "item") or role not in (*form.needed, "time"):
        dated = [at for at in range(width) if role == "time" and sample[at].holds_dates]
        return dated[: len(dated) == 1]
    at = len(form.needed) if role == "time" else form.needed.index(role)
    if at >= width or form.kind == "rankings" or any(at in found for found in fixed.values()):
        return []
    if role == "time":
        return [at] * (width == at + 1 and sample[at].holds_times)
    is_mark = any(number(cell) is not None for cell in sample[at].cells[:5]) and not sample[at].holds_times
    return [at] * (is_mark if role == "rating" else not sample[at].holds_dates)
