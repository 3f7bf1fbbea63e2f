"""One session's right to call a model API, and the bookkeeping of its calls."""

import asyncio
import logging
from dataclasses import dataclass, field

from sessions.confinement.metering import Meter, Tab, Tokens
from sessions.confinement.usage import Provider

logger = logging.getLogger(__name__)

MAX_CALLS = 8
"""Calls in flight per grant, which bounds how far a session can overshoot. Others wait."""
INTERRUPT_ALLOWANCE = 1024
"""Output tokens per grant that interrupted calls may leave unreported."""

# Hidden reasoning cannot be seen in the stream, so no interrupt counts as nothing.
_SMALLEST_INTERRUPT = 128
_RECORD_RETRY_SECONDS = (0.1, 0.5, 2, 5)


@dataclass(frozen=True, slots=True)
class Upstream:
    provider: Provider
    url: str
    """The API's root, without /v1."""
    key: str | None = field(repr=False)
    """None passes on the agent's own login."""
    online: bool = True
    """Whether a call may have the provider reach the network, out of the egress guard's sight."""


class Grant:
    def __init__(self, token: str, upstream: Upstream, meter: Meter) -> None:
        self.token = token
        self.upstream = upstream
        self.slots = asyncio.Semaphore(MAX_CALLS)
        self.calls: set[asyncio.Task[object]] = set()
        self._meter = meter
        self._allowance = INTERRUPT_ALLOWANCE
        self._last_record: asyncio.Task[None] | None = None

    async def admit(self) -> Tab:
        """Ask the meter, once it has been told of everything spent so far."""
        await self.recorded()
        return await self._meter.admit()

    def record(self, tab: Tab, model: str, tokens: Tokens) -> None:
        """Store counts in the background, in the order given."""
        self._last_record = asyncio.create_task(_store(self._last_record, tab, model, tokens))

    def excuse(self, unreported: int) -> bool:
        """Whether a call may end with this much output unreported. If so, it is deducted."""
        cost = max(unreported, _SMALLEST_INTERRUPT)
        if cost > self._allowance:
            return False
        self._allowance -= cost
        return True

    def revoke(self) -> None:
        for call in self.calls:
            call.cancel()

    async def settled(self) -> None:
        """Wait until the calls in flight have ended and been recorded."""
        if self.calls:
            await asyncio.wait(self.calls)
        await self.recorded()

    async def recorded(self) -> None:
        if self._last_record is not None:
            await asyncio.shield(self._last_record)


async def _store(earlier: asyncio.Task[None] | None, tab: Tab, model: str, tokens: Tokens) -> None:
    if earlier is not None:
        await earlier
    for pause in (0, *_RECORD_RETRY_SECONDS):
        await asyncio.sleep(pause)
        try:
            await tab.record(model, tokens)
        except Exception:
            logger.exception("Could not record %s of %s", tokens, model)
        else:
            return
