"""Hints that a row is waiting for whichever node holds it.

A hint may be lost: the row is the truth, and the sweep finds it within a second.
"""

import asyncio
import contextvars
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

from botyard.core import letterbox

NODES = "nodes"
SEND_SECONDS = 2

Listener = Callable[..., bool]
"""Runs on the loop with a hint's arguments, and says whether the hint was for this node."""

logger = logging.getLogger(__name__)


class Doorbell:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._listeners: dict[str, Listener] = {}
        self._outgoing: asyncio.Queue[tuple[str, dict[str, Any]]] = asyncio.Queue(1000)

    def listen(self, topic: str, listener: Listener) -> None:
        self._listeners[topic] = listener

    def ring(self, topic: str, *args: Any) -> None:
        """From synchronous code: ring once the current transaction has committed."""
        if self._loop:
            self._on_loop_after_commit(self.ring_now, topic, *args)
        elif settings.CLUSTERED:
            self.broadcast(NODES, _hint(topic, args))
        else:
            transaction.on_commit(partial(letterbox.post, _hint(topic, args)))

    def ring_now(self, topic: str, *args: Any) -> None:
        """From the loop. A hint that a listener here takes never leaves the process."""
        if not self._deliver(topic, args) and settings.CLUSTERED:
            self.broadcast_now(NODES, _hint(topic, args))

    def broadcast(self, group: str, message: dict[str, Any]) -> None:
        """From synchronous code: tell a Channels group, such as open sockets, after commit."""
        if self._loop:
            self._on_loop_after_commit(self.broadcast_now, group, message)
        elif settings.CLUSTERED:
            transaction.on_commit(partial(async_to_sync(_send_and_close), group, message))

    def broadcast_now(self, group: str, message: dict[str, Any]) -> None:
        if not self._outgoing.full():
            self._outgoing.put_nowait((group, message))

    def attach(self, loop: asyncio.AbstractEventLoop | None) -> None:
        self._loop = loop

    async def send_forever(self) -> None:
        while True:
            await _send(*await self._outgoing.get())

    async def receive_forever(self) -> None:
        """Take the hints of other processes."""
        if not settings.CLUSTERED:
            return await letterbox.collect(self._take)
        layer = get_channel_layer()
        channel = await layer.new_channel()
        await layer.group_add(NODES, channel)
        while True:
            self._take(await layer.receive(channel))

    def _take(self, hint: dict[str, Any]) -> None:
        try:
            self._deliver(hint["topic"], hint["args"])
        except Exception:
            logger.exception("A hint could not be acted on")

    def _deliver(self, topic: str, args: Any) -> bool:
        return topic in self._listeners and self._listeners[topic](*args)

    def _on_loop_after_commit(self, callback: Callable[..., None], *args: Any) -> None:
        assert self._loop
        # A fresh context, or tasks that the callback starts would inherit a request's.
        call = partial(self._loop.call_soon_threadsafe, context=contextvars.Context())
        transaction.on_commit(partial(call, callback, *args))


def _hint(topic: str, args: tuple[Any, ...]) -> dict[str, Any]:
    return {"type": "ring", "topic": topic, "args": args}


async def _send(group: str, message: dict[str, Any]) -> None:
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await get_channel_layer().group_send(group, message)
    except Exception as error:
        logger.debug("A hint was lost: %r", error)


async def _send_and_close(group: str, message: dict[str, Any]) -> None:
    await _send(group, message)
    await get_channel_layer().flush()


doorbell = Doorbell()
