"""A second process for refits and downloads, since a thread would hold the interpreter while judges wait.

It is no ``multiprocessing`` child, which would run the caller's script again and outlive a killed site.
"""

import asyncio
import os
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefrank.core.messages import PrefrankError, silenced
from prefrank.core.spelling import on_command_line

_ONE_CORE = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Analyst:
    """Runs the functions of ``analysis`` on one study, in turn. A process that died is started again."""

    def __init__(self, study: Path) -> None:
        self._study, self._thread = study, ThreadPoolExecutor(1)
        self._process: subprocess.Popen[bytes] | None = None

    async def ask(self, function: str, *arguments: object) -> Any:
        """Return what a function of ``analysis`` returns."""
        request = function, self._study, *arguments
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, request)

    def stop(self) -> None:
        """End the process."""
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._end()

    def _exchange(self, request: tuple[object, ...]) -> Any:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_CORE | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            process_group=0,
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(pickle.dumps(request))
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self._end()
            raise OSError("The process that fits the board has stopped.") from error
        if isinstance(answer, PrefrankError):
            raise answer
        return answer

    def _end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _main() -> None:
    requests: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            # The site is gone.
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    from prefrank.collecting import analysis

    on_command_line.set(True)
    try:
        while True:
            function, *arguments = requests.get()
            try:
                with silenced():
                    answer = getattr(analysis, function)(*arguments)
            except PrefrankError as error:
                answer = error
            answers.write(pickle.dumps(answer))
            answers.flush()
    except Exception:
        sys.excepthook(*sys.exc_info())
        os._exit(1)


if __name__ == "__main__":
    _main()
