"""Shares a node's capacity for turns between tenants."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


def has_room(held: Counter[int], tenant_id: int, capacity: int) -> bool:
    kept_back = capacity // 4 if held[tenant_id] else 0
    return held.total() + kept_back < capacity


class Slots:
    """A freed slot goes to the waiting tenant that holds fewest.

    Turns can be long, so that alone would let a flood take every slot and keep it. The last
    quarter is therefore kept for tenants that hold none.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held: Counter[int] = Counter()
        self._waiting: dict[asyncio.Event, int] = {}

    @asynccontextmanager
    async def hold(self, tenant_id: int) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting[granted] = tenant_id
        try:
            self._grant()
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._held -= Counter([tenant_id])
                self._grant()
            else:
                del self._waiting[granted]

    def _grant(self) -> None:
        while self._waiting:
            granted, tenant_id = min(self._waiting.items(), key=lambda item: self._held[item[1]])
            if not has_room(self._held, tenant_id, self._capacity):
                return
            del self._waiting[granted]
            self._held[tenant_id] += 1
            granted.set()
