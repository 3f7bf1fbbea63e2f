"""Owned asyncio tasks, and the small tools that loops are made of."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from typing import Any

from botyard.core import vitals
from botyard.core.leases import LeaseLost

STALLED_SECONDS = 30

logger = logging.getLogger(__name__)


class Tasks:
    """Tasks with one owner. A failure is logged and leaves the others running."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def wait(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def close(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, LeaseLost):
            logger.error("A background task failed", exc_info=error)


class Wakeup:
    """Lets a loop sleep until there may be work. A call made while it is awake is kept."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, seconds: float | None = None) -> bool:
        """Whether it was woken, rather than timed out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._event.wait()
        woken = self._event.is_set()
        self._event.clear()
        return woken


class Backoff:
    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._next = first, longest, first

    def reset(self) -> None:
        self._next = self._first

    async def sleep(self, at_most: float = math.inf) -> None:
        seconds, self._next = self._next, min(self._next * 2, self._longest)
        await asyncio.sleep(min(seconds, at_most))


class Bucket:
    """A rate limit that lets a burst through."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._level, self._at = float(burst), time.monotonic()

    def delay(self) -> float:
        """Seconds until `take` would succeed."""
        now = time.monotonic()
        self._level = min(self._burst, self._level + (now - self._at) * self._rate)
        self._at = now
        return max(0, (1 - self._level) / self._rate)

    def take(self) -> bool:
        if self.delay():
            return False
        self._level -= 1
        return True

    def withhold(self, seconds: float) -> None:
        self._level, self._at = 1 - seconds * self._rate, time.monotonic()

    async def wait(self) -> None:
        while not self.take():  # noqa: ASYNC110
            await asyncio.sleep(self.delay())


class Turnstile:
    """Lets so many in at once, in order. One that stays past `seconds` no longer counts."""

    def __init__(self, size: int, *, seconds: float) -> None:
        self._places, self._seconds = asyncio.Semaphore(size), seconds

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        await self._places.acquire()
        with ExitStack() as place:
            place.callback(self._places.release)
            timer = asyncio.get_running_loop().call_later(self._seconds, place.close)
            place.callback(timer.cancel)
            yield


async def supervise(step: Callable[[], Awaitable[object]], every: float = 0) -> None:
    """Repeat a step until cancelled or a lease is lost, logging and outliving its failures.

    A step that is due `every` so often and stops succeeding makes the node unhealthy.
    """
    backoff = Backoff(1, 5)
    watch = vitals.watch(step.__qualname__, every + STALLED_SECONDS) if every else nullcontext()
    with watch as pulse:
        while True:
            try:
                await step()
            except LeaseLost:
                raise
            except Exception:
                logger.exception("%s failed, and will run again", step.__qualname__)
                await backoff.sleep()
            else:
                backoff.reset()
                if pulse:
                    pulse.beat()
                    wake_at = time.monotonic() + every
                    await asyncio.sleep(every)
                    vitals.note_lag(time.monotonic() - wake_at)
