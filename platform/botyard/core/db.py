"""The one way from async code to the ORM."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from channels.db import DatabaseSyncToAsync
from django.db import InterfaceError, OperationalError, connection

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger(__name__)

# SQLite has one writer, and threads that compete for it sleep where one thread would queue.
_executor = ThreadPoolExecutor(1 if connection.vendor == "sqlite" else 6, "db")
_urgent_executor = _executor if connection.vendor == "sqlite" else ThreadPoolExecutor(1, "lease")


async def db(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a synchronous function on a database thread."""
    call = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_executor)
    result: T = await call(*args, **kwargs)
    return result


async def db_urgently(function: Callable[[], T]) -> T:
    """On a thread of its own, so that a busy node is not taken for a dead one."""
    call = DatabaseSyncToAsync(function, thread_sensitive=False, executor=_urgent_executor)
    result: T = await call()
    return result


async def db_patiently(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `db`, but wait out a database that is restarting or a disk that is full."""
    while True:
        try:
            return await db(function, *args, **kwargs)
        except (OperationalError, InterfaceError) as error:
            logger.warning("The database is not taking writes, trying again: %s", error)
            await asyncio.sleep(1)
