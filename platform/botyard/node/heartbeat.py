"""What keeps a node alive in the others' eyes."""

import asyncio
import logging
import time

from django.conf import settings
from django.db import connection

from botyard.core import leases
from botyard.core.db import db_urgently
from botyard.core.outages import OUTAGES
from sessions.confinement import warden

RENEW_SECONDS = 2
RETRY_SECONDS = 0.5

logger = logging.getLogger(__name__)


async def beat() -> None:
    if settings.CLUSTERED:
        warden.beat(leases.holder.until - time.monotonic())
    await asyncio.sleep(RENEW_SECONDS)
    while not await db_urgently(_renew):  # noqa: ASYNC110
        await asyncio.sleep(RETRY_SECONDS)


def _renew() -> bool:
    try:
        leases.renew()
    except OUTAGES as error:
        logger.warning("This node could not renew its leases: %s", error)
        leases.holder.steady_since = time.monotonic()
        if pool := getattr(connection, "pool", None):
            # Left alone, it finds its dead connections one by one, with a pause after each.
            pool.check()
        return False
    return True
