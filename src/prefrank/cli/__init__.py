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
from prefrank.cli.commands import boards, forecasts, models, personal, studies
from prefrank.cli.options import with_shared_options
from prefrank.cli.terminal import say, talking
from prefrank.core.messages import PrefrankError

_COMMANDS_BY_JOB: dict[str, list[Callable[..., None]]] = {
    "Make a leaderboard": [boards.leaderboard, boards.compare, boards.judges],
    "Follow and forecast results": [forecasts.history, forecasts.predict, forecasts.simulate],
    "Recommend": [personal.recommend, personal.similar, personal.utilities],
    "Collect votes": [studies.next_pairs, studies.collect, studies.ask],
    "Choose, save and serve a model": [models.methods, models.evaluate, models.fit, models.serve],
}


def _name(command: Callable[..., None]) -> str:
    # A function named next would hide the built-in.
    return "next" if command is studies.next_pairs else command.__name__


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, commands in _COMMANDS_BY_JOB.items():
            with formatter.section(job):
                names = map(_name, commands)
                formatter.write_dl(
                    [(x.ljust(width), self.commands[x].get_short_help_str(200)) for x in names]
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
    for _command in _commands:
        app.command(_name(_command))(with_shared_options(_command))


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
