"""Lets sockets and requests wait for rows, holding no thread and no database connection."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from botyard.core.concurrency import Wakeup
from botyard.core.db import db
from botyard.core.doorbell import doorbell

T = TypeVar("T")

TOPIC = "watch"
SWEEP_SECONDS = 1.0
NOTES = "notes"

_watchers: dict[Wakeup, str] = {}


def terminal(terminal_id: int) -> str:
    return f"terminal:{terminal_id}"


def turn(turn_id: int) -> str:
    return f"turn:{turn_id}"


def ring(subject: str) -> None:
    doorbell.ring(TOPIC, subject)


@contextmanager
def watching(subject: str) -> Iterator[Wakeup]:
    wakeup = Wakeup()
    _watchers[wakeup] = subject
    try:
        yield wakeup
    finally:
        del _watchers[wakeup]


async def until(look: Callable[[], T], seconds: float, subject: str) -> T:
    """What `look` returns on a database thread, once that is true or the time is up."""
    deadline = time.monotonic() + seconds
    with watching(subject) as wakeup:
        while not (found := await db(look)) and (left := deadline - time.monotonic()) > 0:
            await wakeup.wait(min(left, SWEEP_SECONDS))
    return found


def _wake(subject: str) -> bool:
    for wakeup, watched in _watchers.items():
        if watched == subject:
            wakeup.set()
    return False  # Other nodes may have watchers too.


doorbell.listen(TOPIC, _wake)
