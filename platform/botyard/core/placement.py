"""Offering work that has no owner to whichever node takes it, as a Celery task."""

import asyncio
import logging
from collections.abc import Collection
from typing import Any

from kombu.exceptions import OperationalError

from botyard.core.concurrency import Tasks

# An offer that nobody has taken by now is stale: the sweep has found the work.
OFFER_SECONDS = 10

logger = logging.getLogger(__name__)


class Placer:
    def __init__(self, own_queues: Collection[str]) -> None:
        self.other_queues: Collection[str] = ()
        """Those that other nodes consume. In a queue that nobody does, offers would pile up."""
        self._own_queues = own_queues
        self._tasks = Tasks()
        self._offers: dict[tuple[Any, int | str, str], None] = {}

    def place(self, task: Any, argument: int | str, queue: str) -> None:
        if queue not in self._own_queues and queue not in self.other_queues:
            return
        if not self._offers:
            self._tasks.spawn(self._publish())
        self._offers[task, argument, queue] = None

    async def close(self) -> None:
        await self._tasks.close()

    async def _publish(self) -> None:
        """One at a time, so that a broker which hangs ties up one thread."""
        while self._offers:
            task, argument, queue = offer = next(iter(self._offers))
            try:
                await asyncio.to_thread(
                    task.apply_async, [argument], queue=queue, expires=OFFER_SECONDS, retry=False
                )
            except OperationalError as error:
                logger.warning("The broker is away, so this node runs its own tasks: %s", error)
                if queue in self._own_queues:
                    self._tasks.spawn(asyncio.to_thread(task.apply, [argument]))
            finally:
                del self._offers[offer]
