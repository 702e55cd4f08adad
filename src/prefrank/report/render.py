"""Fill a template. Every value is escaped, and the page may load nothing and run only our own script."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prefrank.core.messages import counted
from prefrank.writing.display import decimals

# A name may hold a quotation mark of its own, as Hebrew abbreviations do, but not at the end of a word.
_QUOTED = re.compile(r'(?<![^\s(])"(.+?)"(?![^\s,.;:)])', re.DOTALL)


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
        "isolated": _isolated,
    }
    folder = files("prefrank.report").joinpath("templates")
    script = "\n".join(folder.joinpath(f"{name}.js").read_text(encoding="utf-8") for name in scripts)
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(values, script=Markup(script), script_hash=digest)


def _amount(games: float) -> str:
    """Write a count that weights may have made fractional."""
    return f"{games:,.0f}" if games >= 100 else f"{games:.3g}"


def _isolated(message: str) -> Markup:
    """Keep each quoted name in a message to itself, so that right-to-left text cannot reorder the rest."""
    parts = _QUOTED.split(message)
    return Markup().join(Markup('"<bdi>{}</bdi>"').format(p) if at % 2 else p for at, p in enumerate(parts))
