"""Keeps the log readable while the database or Redis is away."""

import logging
import time

from django.db import InterfaceError, OperationalError

from botyard.core.text import one_line

REPEAT_SECONDS = 30
# Known by name, so that an embedded node need not import them.
_LIBRARIES = ("redis.exceptions", "kombu.exceptions", "psycopg")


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
    return (
        timed_out
        or isinstance(error, OperationalError | InterfaceError)
        or type(error).__module__.startswith(_LIBRARIES)
    )
