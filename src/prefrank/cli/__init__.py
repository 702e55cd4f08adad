"""The command line: parse, call the library, print. Heavy modules are imported inside the commands."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from prefrank import __version__
from prefrank.cli.commands import ask, boards, evaluate, methods, pairs, personal, seasons, sites, surveys
from prefrank.cli.terminal import say, talking
from prefrank.core.messages import PrefrankError

_COMMANDS_BY_JOB: dict[str, dict[str, Callable[..., None]]] = {
    "Make a leaderboard": {
        "leaderboard": boards.leaderboard,
        "compare": pairs.compare,
        "judges": boards.judges,
    },
    "Follow and forecast results": {
        "history": boards.history,
        "predict": boards.predict,
        "simulate": seasons.simulate,
    },
    "Recommend": {
        "recommend": personal.recommend,
        "similar": personal.similar,
        "utilities": surveys.utilities,
    },
    "Collect votes": {"next": pairs.next_pairs, "collect": sites.collect, "ask": ask.ask},
    "Choose, save and serve a model": {
        "methods": methods.methods,
        "evaluate": evaluate.evaluate,
        "fit": methods.fit,
        "serve": sites.serve,
    },
}


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in _COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                )


app = typer.Typer(
    cls=_GroupedCommands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _commands in _COMMANDS_BY_JOB.values():
    for _name, _command in _commands.items():
        app.command(_name)(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"prefrank {__version__}")
        raise typer.Exit


@app.callback()
def _prefrank(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Personal rankings and leaderboards from ratings, comparisons, rankings and events."""


def _start_quickly() -> None:
    """Tune a process that is ours alone."""
    # All our work runs BLAS on one thread, and starting its pool only costs time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that last. Searching them for cycles would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0, 2 for bad input or usage, 130 after Ctrl-C, or 141 for a closed pipe."""
    if arguments is None:
        _start_quickly()
    try:
        with talking():
            app(args=arguments, prog_name="prefrank")
    except PrefrankError as error:
        say(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
