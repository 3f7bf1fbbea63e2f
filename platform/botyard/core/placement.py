"""Offering work that has no owner to whichever node takes it, as a Celery task."""

import asyncio
import logging
from typing import Any

from kombu.exceptions import OperationalError

from botyard.core.concurrency import Tasks

# An offer that nobody has taken by now is stale: the sweep has made a newer one.
OFFER_SECONDS = 10

logger = logging.getLogger(__name__)


class Placer:
    def __init__(self) -> None:
        self._tasks = Tasks()
        self._offers: dict[tuple[Any, int | str, str], None] = {}

    def place(self, task: Any, argument: int | str, queue: str) -> None:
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
                logger.warning("The broker is not taking tasks: %s", error)
            finally:
                del self._offers[offer]
