"""A terminal's socket. It may be on any node: all that it knows, it reads from the database."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from channels.generic.websocket import AsyncWebsocketConsumer
from pydantic import ValidationError

from access.actions import api_tokens
from access.models import Right
from bots import watch
from bots.api import auth
from bots.models import Terminal
from bots.terminals import calls, deliveries, presence
from botyard.core.concurrency import Tasks, supervise
from botyard.core.db import db
from botyard.core.errors import Refused
from botyard.remote import wire

POLICY_VIOLATION = 4008


class TerminalConsumer(AsyncWebsocketConsumer):
    """Only a bearer token opens it, never a cookie, so no other site's page can."""

    # Hints come through the node's doorbell, so a socket needs no channel and outlives Redis.
    channel_layer_alias = None

    async def __call__(self, *args: Any) -> None:
        self._terminal: Terminal | None = None
        self._state: wire.State | None = None
        self._closed = False
        self._reporting = asyncio.Lock()
        self._tasks = Tasks()
        try:
            await super().__call__(*args)
        finally:
            await self._tasks.close()
            if self._terminal:
                await db(presence.depart, self._terminal)

    async def connect(self) -> None:
        header = dict(self.scope["headers"]).get(b"authorization", b"").decode("latin-1")
        token = await db(api_tokens.recognise, header.removeprefix("Bearer "))
        try:
            hello = wire.Hello.model_validate(dict(parse_qsl(self.scope["query_string"].decode())))
        except ValueError:
            hello = None
        if not (hello and token and Right.TERMINAL in token.rights):
            await self.close()
            return
        await auth.bucket(token.pk).wait()
        self._terminal = await db(presence.arrive, token, hello.key, hello.label, hello.directory)
        await self.accept()
        self._tasks.spawn(self._follow(self._terminal))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        assert self._terminal
        try:
            request = wire.Request.model_validate_json(text_data or "")
        except ValidationError:
            await self.close(POLICY_VIOLATION, "That is not a request that this server knows.")
            return
        # A backlog is acknowledged in a burst, which must not hold up the replies to it.
        if not isinstance(request.call, wire.Acknowledge):
            await auth.bucket(self._terminal.token_id).wait()
        answer = wire.Answer(id=request.id)
        try:
            answer.result = await db(calls.perform, self._terminal, request.call)
        except Refused as refusal:
            answer.error = str(refusal)
        # First, so that the terminal knows a call's effects by the time that it returns.
        if await self._report(self._terminal):
            await self.send(answer.model_dump_json())

    async def _follow(self, terminal: Terminal) -> None:
        async def sweep() -> None:
            await self._report(terminal)
            await wakeup.wait(watch.SWEEP_SECONDS)

        with watch.watching(watch.terminal(terminal.pk)) as wakeup:
            await supervise(sweep)

    async def _report(self, terminal: Terminal) -> bool:
        """Tell the terminal what has changed. False if the socket is closed."""
        async with self._reporting:
            if self._closed:
                return False
            before = self._state
            state = await db(_look, terminal, set(before.waiting if before else ()))
            if state is None:
                await self.close(
                    POLICY_VIOLATION, "The token was revoked, or the socket replaced."
                )
                return False
            self._state = state.model_copy(update={"new": []})
            if state != before:
                await self.send(state.model_dump_json())
            return True

    async def send(self, *args: Any, **kwargs: Any) -> None:
        try:
            await super().send(*args, **kwargs)
        except OSError:
            self._closed = True

    async def close(self, *args: Any, **kwargs: Any) -> None:
        self._closed = True
        with suppress(OSError):
            await super().close(*args, **kwargs)


def _look(terminal: Terminal, sent: set[str]) -> wire.State | None:
    return deliveries.state(terminal, sent) if presence.still_here(terminal) else None
