"""Fill a template. Every value is escaped, and the page may load nothing and run only our own script."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prefrank.core.messages import counted
from prefrank.writing.display import decimals


def render(template: str, **values: object) -> str:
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
    }
    script = files("prefrank.report").joinpath("templates/table.js").read_text(encoding="utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(values, script=Markup(script), script_hash=digest)


def _amount(games: float) -> str:
    """Write a count that weights may have made fractional."""
    return f"{games:,.0f}" if games >= 100 else f"{games:.3g}"
