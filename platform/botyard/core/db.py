"""The one way from async code to the ORM."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import close_old_connections, connection

from botyard.core.outages import OUTAGES

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger(__name__)

# SQLite has one writer, and threads that compete for it sleep where one thread would queue.
_executor = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else 6, "db")
_urgent_executor = _executor if connection.vendor == "sqlite" else ThreadPoolExecutor(1, "lease")


def _tidily(call: Callable[[], T]) -> T:
    try:
        return call()
    finally:
        close_old_connections()


async def db(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a synchronous function on a database thread."""
    call = partial(function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_executor, _tidily, call)


def db_from_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For a task's short write, which then queues with the node's others."""
    return _executor.submit(_tidily, partial(function, *args, **kwargs)).result()


async def db_urgently(function: Callable[[], T]) -> T:
    """On a thread of its own, so that a busy node is not taken for a dead one."""
    return await asyncio.get_running_loop().run_in_executor(_urgent_executor, _tidily, function)


async def db_patiently(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `db`, but wait out a database that is restarting or a disk that is full."""
    while True:
        try:
            return await db(function, *args, **kwargs)
        except OUTAGES as error:
            logger.warning("The database is not taking writes, trying again: %s", error)
            await asyncio.sleep(1)
