"""The connection to a Dask scheduler, with its failures turned into messages."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from prefrank.core.messages import PrefrankError, import_extra, quoted

_SECONDS_TO_CONNECT = 10
_DASK_LOGGERS = ("distributed", "tornado", "asyncio")


@contextmanager
def connected(client: Any, remedy: str = "run this again") -> Iterator[Any]:
    """Yield a Dask client: the one given, or one that is connected to this address meanwhile.

    If the cluster fails on the way, the error says so, and ends with the ``remedy``.
    """
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(_without_dask_logs())
            client = stack.enter_context(client_at(client))
        try:
            yield client
        except distributed.KilledWorker as error:
            raise PrefrankError(
                f"Several workers died on one task, perhaps for want of memory. Give them more, and {remedy}."
            ) from error
        except (Exception, asyncio.CancelledError) as error:
            is_cut = isinstance(
                error, CancelledError | asyncio.CancelledError | distributed.comm.CommClosedError
            )
            if isinstance(error, PrefrankError) or not (is_cut or client.status != "running"):
                raise
            raise PrefrankError(
                f"The connection to the Dask scheduler was lost. Check that it is running, and {remedy}."
            ) from error


def client_at(address: str) -> Any:
    """Connect to a scheduler. The caller closes the client."""
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        if address.startswith(("tls://", "wss://")):
            raise PrefrankError(
                f"Cannot make a secure connection to {quoted(address)}. It needs a scheduler there, and "
                f"certificates named in Dask's settings, under distributed.comm.tls. Check both, or give a "
                f"tcp:// address."
            ) from error
        raise PrefrankError(
            f"No Dask scheduler answers at {quoted(address)}. Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from error


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each attempt to reach a lost scheduler. Our error says all that they do."""
    names = [name for name in logging.root.manager.loggerDict if name.partition(".")[0] in _DASK_LOGGERS]
    loggers = [logger for logger in map(logging.getLogger, names) if not logger.disabled]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False
