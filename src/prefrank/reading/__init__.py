"""Files and data frames to evidence. A table passes one way: formats, schema, cells, builders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from prefrank.core.methods import Family
from prefrank.evidence import Evidence, Ids
from prefrank.evidence.choices import NONE, Attribute
from prefrank.reading.builders.options import OptionTable, options_from
from prefrank.reading.formats.frames import frame_of_rows
from prefrank.reading.reader import Reader
from prefrank.reading.schema.forms import Columns, DateOrder, Form
from prefrank.reading.schema.where import Where

__all__ = ["Reader", "as_evidence", "read", "read_options"]


def read(
    source: Any,
    *,
    columns: Columns | None = None,
    covariates: Sequence[str] = (),
    duplicates: Literal["last", "first", "mean"] | None = None,
    skip_bad_rows: bool = False,
    wide: bool = False,
    places: bool = False,
    matrix: bool = False,
    where: Where | None = None,
    by: str | None = None,
    at: object = None,
    dates: DateOrder | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    unlisted: Literal["absent", "last"] | None = None,
    outcomes: Mapping[Any, str] | str | None = None,
) -> Evidence:
    """Return the ratings, comparisons or rankings in a file or a table.

    Args:
        source: A path ("-" for standard input), a folder of files, an open file, a pandas, Polars or Arrow
            table, a dict of columns, a list of records or of ``(winner, loser)`` pairs, or a SciPy sparse
            matrix of users by items.
        columns: The columns of some roles, by name or by number from 1, as in ``{"a": "left"}``. None
            switches a role off, and a list gives several, such as the players of a team. The other roles are
            recognised from the table.
        covariates: Numeric columns that count in favour of side a, or the attributes of options.
        duplicates: How to settle two different ratings of one item, or verdicts on one pair, by one user.
        skip_bad_rows: Drop faulty rows with a warning, where they would be an error.
        wide: Read a sheet with a row for each rater and a column for each item, or the other way round if
            ``columns`` names the item.
        places: Read such a sheet as rankings, in which 1 is best.
        matrix: Read a square table in which a cell is the row's wins, or score, against the column.
        where: Keep only some rows: ``{"surface": "Clay"}``, or texts such as ``["surface!=Clay"]``.
        by: The column of categories, for a leaderboard with a score in each.
        at: Keep only the rows up to this date, for the leaderboard as it stood then.
        dates: How to read 01/02/2024.
        sheet: The sheet of a workbook.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        unlisted: Whether the items that a ranking leaves out tie for last, or play no part in it.
        outcomes: What the words of the outcome column mean, as in ``{"V": "a", "D": "b", "N": "tie"}``.

    Returns:
        ``Ratings``, ``Comparisons``, ``Rankings``, ``Choices`` or ``Events``.
    """
    return Reader(**{name: value for name, value in locals().items() if name != "source"}).evidence(source)


def as_evidence(source: Any, family: Family | None = None, *, of_one_person: bool = False) -> Evidence:
    """Read what is not evidence yet. For a personal method, a pair is a user and an item."""
    if isinstance(source, Evidence):
        return source
    if family == "personal" and isinstance(source, list | tuple):
        source = frame_of_rows(source, ("user", "item"))
    return Reader(family=family).evidence(source, of_one_person=of_one_person)


def read_options(
    source: Any, attributes: tuple[Attribute, ...], items: Ids | None, reader: Reader
) -> OptionTable:
    """Read a table of options with no pick, under the attributes and any items of a model of choices."""
    request = reader.request()
    form = Form("options", (), ("task", "user", *["item"] * (items is not None and "item" in request.given)))
    given = {role: names for role, names in request.given.items() if role in form.roles}
    names = [attribute.name for attribute in attributes if attribute != NONE]
    request = replace(request, given=given, forms=[form], covariates=names, keeps_every_column=True)
    return options_from(reader.rows(source, request), attributes, items)
