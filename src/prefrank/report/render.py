"""Fill a template. Every value is escaped, and the page may load nothing and run only our own script."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prefrank.core.messages import PrefrankError, counted
from prefrank.report.wording import QUOTED, without_advice
from prefrank.writing.display import decimals


class Names:
    """An item's label if it has one, and else its id."""

    def __init__(self, labels: Any = None) -> None:
        if isinstance(labels, pl.DataFrame) and {"item", "label"} <= set(labels.columns):
            labels = dict(labels.select("item", "label").iter_rows())
        if labels is not None and not isinstance(labels, Mapping):
            raise PrefrankError("labels must map each item to its label, as a dict does.")
        self._labels = {str(item): str(label) for item, label in (labels or {}).items() if label is not None}

    def __call__(self, item: object) -> str:
        return self._labels.get(str(item)) or str(item)


def render(template: str, scripts: tuple[str, ...] = ("search", "table"), **values: object) -> str:
    """Return the whole page."""
    environment = Environment(
        loader=PackageLoader("prefrank.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "decimals": decimals,
        "amount": _amount,
        "percent": "{:.1%}".format,
        "chance": _chance,
        "isolated": _isolated,
        "without_advice": without_advice,
    }
    folder = files("prefrank.report").joinpath("templates")
    script = "\n".join(folder.joinpath(f"{name}.js").read_text(encoding="utf-8") for name in scripts)
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(values, script=Markup(script), script_hash=digest)


def _amount(games: float) -> str:
    """Write a count that weights may have made fractional."""
    return f"{games:,.0f}" if games >= 100 else f"{games:.3g}"


def _chance(chance: float) -> str:
    """Write a forecast, which is never certain."""
    return "over 99.9%" if chance > 0.999 else "under 0.1%" if chance < 0.001 else f"{chance:.1%}"


def _isolated(message: str) -> Markup:
    """Keep each quoted name in a message to itself, so that right-to-left text cannot reorder the rest."""
    parts = QUOTED.split(message)
    return Markup().join(Markup('"<bdi>{}</bdi>"').format(p) if at % 2 else p for at, p in enumerate(parts))
