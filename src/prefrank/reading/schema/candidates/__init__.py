"""The readings that the cells allow, each as options that a user could give."""

from prefrank.reading.schema.candidates.games import game_readings, pool_of_names
from prefrank.reading.schema.candidates.lists import choice_readings, event_readings, list_readings
from prefrank.reading.schema.candidates.points import Candidate
from prefrank.reading.schema.candidates.whole_rows import row_readings, sheet_readings
from prefrank.reading.schema.forms import Claims, Request
from prefrank.reading.schema.keys import MAX_COMPARED
from prefrank.reading.schema.sample import Sample, claimed
from prefrank.reading.schema.vocabulary import is_id

__all__ = ["Candidate", "candidates"]


def candidates(sample: Sample, fixed: Claims, request: Request) -> list[Candidate]:
    """Return the readings that agree with the roles that the user gave, best first."""
    found = list(choice_readings(sample, fixed, request))
    if not any(each.is_settled for each in found):
        labels, pool = _labels(sample, fixed), pool_of_names(sample)
        found += list_readings(sample, labels, request)
        items = [sample[at] for each in found for at in each.roles.get("item", ())]
        has_sides = any(not sample[at].numbers for at in pool)
        is_long = has_sides or any(x.repeats and (not x.numbers or is_id(x.name)) for x in items)
        found += [*game_readings(sample, pool, labels, fixed, request), *row_readings(sample, pool)]
        found += sheet_readings(sample, is_long=is_long)
        found += event_readings(sample, labels, request, has_sides=has_sides)
    agreeing = (
        each for each in found if all(each.roles.get(role, own) == own for role, own in fixed.items())
    )
    return sorted(agreeing, key=lambda each: -each.points)


def _labels(sample: Sample, fixed: Claims) -> list[int]:
    """Return the columns that could name users, lists or items. In a few rows, names need not repeat."""
    found = [
        at for at in sample.others() if sample[at].repeats or (not sample[at].numbers and sample.length < 9)
    ]
    found.sort(key=lambda at: (not sample[at].suggests("user", "item", "list"), bool(sample[at].numbers)))
    return sorted({*found[:MAX_COMPARED], *claimed(fixed)})
