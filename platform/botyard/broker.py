"""The embedded broker: kombu's in-memory one, woken by each message instead of polled."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

# Celery notices a signal only when a wait for messages ends.
WAIT_SECONDS = 0.25

_published = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        super()._put(queue, message, **kwargs)
        _published.set()


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        assert self.cycle
        _published.clear()
        try:
            self.cycle.get(self._deliver)
        except Empty:
            if not _published.wait(WAIT_SECONDS):
                raise TimeoutError from None
