"""From typed columns to evidence, with a builder for each kind."""

from collections.abc import Callable

from prefrank.evidence import Evidence
from prefrank.reading.builders.choices import choices_from
from prefrank.reading.builders.events import events_from
from prefrank.reading.builders.games import GameRows
from prefrank.reading.builders.lists import rankings_from
from prefrank.reading.builders.marks import ratings_from
from prefrank.reading.cells.rows import Rows

_BUILDERS: dict[str, Callable[[Rows], Evidence]] = {
    "comparisons": lambda rows: GameRows(rows).comparisons(),
    "ratings": ratings_from,
    "events": events_from,
    "rankings": rankings_from,
    "choices": choices_from,
}


def built(rows: Rows) -> Evidence:
    """Return the evidence that the rows hold."""
    return _BUILDERS[rows.roles.form.kind](rows)
