"""Fill a template. Every value is escaped, and the page may load nothing and run only our own script."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from prefrank.core.messages import counted
from prefrank.report.wording import QUOTED, without_advice
from prefrank.writing.display import decimals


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
