"""Remedies in the reader's own terms: flags on the command line, and arguments in Python."""

import json
import shlex
from contextvars import ContextVar

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


def spelled(command_line: str, python: str) -> str:
    """Return whichever of the two spellings the reader can use."""
    return command_line if on_command_line.get() else python


def option(name: str, value: object = None) -> str:
    """Spell an argument, with a value if one is given: ``--dates day-first`` or ``dates="day-first"``."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return spelled(flag, name)
    return spelled(
        flag if value is True else f"{flag} {shlex.quote(str(value))}", f"{name}={_literal(value)}"
    )


def set_to(name: str, value: object) -> str:
    """Spell a setting of a method: ``--set ties=half`` or ``ties="half"``."""
    return spelled(f"--set {name}={str(value).lower()}", f"{name}={_literal(value)}")


def columns(**roles: str | list[str] | None) -> str:
    """Spell the columns of some roles: ``-c a=left`` or ``columns={"a": "left"}``. None switches one off."""
    flags = (
        f"-c {role}={'' if name is None else shlex.quote(name)}"
        for role, names in roles.items()
        for name in (names if isinstance(names, list) else [names])
    )
    entries = (f'"{role}": {_literal(names)}' for role, names in roles.items())
    return spelled(" ".join(flags), f"columns={{{', '.join(entries)}}}")


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
