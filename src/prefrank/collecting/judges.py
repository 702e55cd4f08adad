"""The two kinds of machine judge: a command and a Python function."""

import inspect
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from prefrank.collecting.wording import Comparison, last_line
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.spelling import option

_TAIL_BYTES = 65_536
"""Only a reply's last line counts, so no more than this is read of it."""
_CANNOT_RUN = 126, 127
"""The shell's statuses for a program that is not executable, or not there."""


class CallFailed(Exception):
    """One call gave no reply. Another may."""


class CommandJudge:
    """Runs a line in the shell once for each call, with the text on its stdin."""

    takes_a_template = True

    def __init__(self, command: str, timeout: float) -> None:
        if not command.strip():
            raise PrefrankError('The command is empty. Give one such as "ollama run llama3".')
        self.description, self._timeout = command, timeout
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_stopped = False

    def reply(self, comparison: Comparison, template: str) -> str:
        """Return the end of what the command prints."""
        # Unlike pipes, files cannot block on a command that does not read, or that leaves a daemon behind.
        with (
            tempfile.TemporaryFile() as text,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            text.write(comparison.filled(template).encode())
            text.seek(0)
            process = subprocess.Popen(
                self.description, shell=True, stdin=text, stdout=out, stderr=err, process_group=0
            )
            self._running.add(process)
            try:
                status = process.wait(0 if self._is_stopped else self._timeout)
            except subprocess.TimeoutExpired:
                raise CallFailed(
                    f"no reply came in {self._timeout:g} seconds; {option('timeout')} allows more"
                ) from None
            finally:
                _kill(process)
                self._running.discard(process)
            complaint = last_line(_tail(err))
            if status in _CANNOT_RUN:
                raise PrefrankError(f"The command cannot be run: {quoted(complaint)}. Try it by itself.")
            if status:
                raise CallFailed(
                    f"it ended with status {status}" + f", {quoted(complaint)}" * bool(complaint)
                )
            return _tail(out)

    def stop(self) -> None:
        """End the calls that are still running. They have their own process groups, which miss a Ctrl-C."""
        self._is_stopped = True
        for process in list(self._running):
            _kill(process)


class FunctionJudge:
    """Calls a function with the filled template or, if it needs two arguments, with the two entries."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.description: str = getattr(function, "__qualname__", type(function).__qualname__)
        self.takes_a_template = _accepts(function, 1)
        if not (self.takes_a_template or _accepts(function, 2)):
            raise PrefrankError("The judge must take one argument, the whole text, or two, the entries.")

    def reply(self, comparison: Comparison, template: str) -> str:
        """Return what the function returns."""
        texts = [comparison.filled(template)] if self.takes_a_template else [comparison.a, comparison.b]
        try:
            reply = self._function(*texts)
        except Exception as error:
            raise CallFailed(f"it raised {type(error).__name__}, {quoted(error)}") from error
        if not isinstance(reply, str):
            raise CallFailed(f"it returned {quoted(repr(reply))}, which is not text")
        return reply

    def stop(self) -> None:
        """Do nothing, since a function cannot be ended from outside."""


def _accepts(function: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        # Some compiled functions have no signature to check.
        pass
    return True


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
    return file.read().decode(errors="replace")
