"""Telling an outage of the database or Redis from a fault, and logging it only now and then."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, transaction

from botyard.core.text import one_line

OUTAGES = (OperationalError, InterfaceError)
REPEAT_SECONDS = 30
# Known by name, so that an embedded node need not import them.
_LIBRARIES = ("redis.exceptions", "kombu.exceptions", "psycopg")


@contextmanager
def contained(on_fault: Callable[[Exception], None]) -> Iterator[None]:
    """Undo a part of a transaction that fails, and let the rest go on. An outage fails it all."""
    try:
        with transaction.atomic():
            yield
    except OUTAGES:
        raise
    except Exception as error:
        on_fault(error)


class OutageFilter(logging.Filter):
    """Every loop meets an outage every second. This lets one line through, now and then."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and _is_outage(error := record.exc_info[1]):
            record.msg, record.args = "%s: %s", (one_line(record.getMessage(), 200), error)
            record.exc_info = record.exc_text = None
        if not (record.name == "psycopg.pool" or any(map(_is_outage, record.args or ()))):
            return True
        now = time.monotonic()
        if now < self._quiet_until.get(record.name, 0):
            return False
        self._quiet_until[record.name] = now + REPEAT_SECONDS
        return True


def _is_outage(error: object) -> bool:
    if not isinstance(error, Exception):
        return False
    # The database ends the open transaction of a node that was frozen.
    timed_out = getattr(error.__cause__, "sqlstate", "") == "25P03"
    return timed_out or isinstance(error, OUTAGES) or type(error).__module__.startswith(_LIBRARIES)
