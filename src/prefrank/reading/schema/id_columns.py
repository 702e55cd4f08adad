"""Which columns hold ids: the one set of rules for evidence, sheets, candidates and labels."""

import re

from prefrank.reading.formats.table import INDEX
from prefrank.reading.schema.vocabulary import bare, columns_for, is_id, squashed

_ROW_IDS = ("id", "index", "unnamed0", "indexlevel0", "responseid", "user")
# Merely ending in id is not enough where any word may be an item, as Madrid shows.
_LABELS_ROWS = re.compile(rf"^$|^{INDEX}$|(?i:^(name|index|unnamed: 0)$|(^|[\W_])id$)|[a-z]I[dD]$")


def labels_rows(name: str) -> bool:
    """Whether the header of a sheet's column says that it labels the rows, and so is no item."""
    return bool(_LABELS_ROWS.search(name))


def is_row_id(name: str) -> bool:
    """Whether a column identifies a row or its author, whatever its cells hold."""
    return squashed(name) in _ROW_IDS or (is_id(name) and bool(columns_for("user", [name])))


def id_or_name(claims: list[int], names: list[str], *, prefer_ids: bool) -> list[int]:
    """Choose between the id and the name of one thing. Catalogues repeat titles; boards show names."""
    if len({bare(names[at]) for at in claims} - {"title", "name"}) > 1:
        return claims
    return [at for at in claims if is_id(names[at]) == prefer_ids] or claims


def id_beside(position: int, names: list[str], role: str) -> int | None:
    """Return the column of ids that belongs to a column of names, if there is one."""
    if is_id(names[position]):
        return None
    rivals = columns_for(role, names) if role == "item" else []
    twins = (at for at, name in enumerate(names) if bare(name) == bare(names[position]) or at in rivals)
    return next((at for at in twins if is_id(names[at])), None)


def user_columns(names: list[str]) -> list[int]:
    """Return the columns of a side file that could name the users."""
    claims = columns_for("user", names)
    return [at for at in claims if is_id(names[at])] or claims


def item_columns(names: list[str], taken: list[int]) -> list[int]:
    """Return the columns of a side file that could name the items."""
    free = ["" if at in taken else name for at, name in enumerate(names)]
    if exact := [at for at, name in enumerate(free) if squashed(name) == "item"]:
        return exact
    named = columns_for("item", free)
    plain_id = [at for at, name in enumerate(free) if squashed(name) == "id"]
    any_id = [at for at, name in enumerate(free) if is_id(name)]
    return [at for at in named if is_id(free[at])] or plain_id or named or any_id
