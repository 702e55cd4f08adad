"""The command line: parse, call the library, print. Heavy modules are imported inside the commands."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from prefrank import __version__
from prefrank.cli.commands import boards, evaluate, methods, pairs, personal
from prefrank.cli.terminal import say, talking
from prefrank.core.messages import PrefrankError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(personal.recommend)
app.command()(personal.similar)
app.command()(boards.leaderboard)
app.command()(pairs.compare)
app.command("next")(pairs.next_pairs)
app.command()(evaluate.evaluate)
app.command()(methods.fit)
app.command()(methods.methods)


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
    """Personal rankings and leaderboards from ratings, comparisons, rankings and events, using order alone."""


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
