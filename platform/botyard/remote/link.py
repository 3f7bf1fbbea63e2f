"""A terminal's socket to the platform, which it opens again whenever it drops."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from pydantic import TypeAdapter
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from botyard.core.errors import Refused
from botyard.remote import wire
from botyard.remote.client import Platform

CALL_SECONDS = 15
PING_SECONDS = 10
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 3.0

REFUSED = (
    "Botyard refused the API token: it is wrong, revoked, or lacks the right 'terminal'. "
    "Make one with `botyard token create`, set BOTYARD_API_TOKEN, and start this session again."
)


class Link:
    def __init__(
        self, platform: Platform, hello: wire.Hello, on_state: Callable[[wire.State], None]
    ) -> None:
        self._platform, self._hello, self._on_state = platform, hello, on_state
        self._frames: TypeAdapter[wire.Answer | wire.State] = TypeAdapter(wire.Answer | wire.State)
        self._ids = itertools.count(1)
        self._unanswered: dict[int, tuple[str, asyncio.Future[wire.Answer]]] = {}
        self._socket: ClientConnection | None = None
        self._problem = "no answer"

    @property
    def open(self) -> bool:
        return self._socket is not None

    async def call(self, call: wire.Call, seconds: float | None = CALL_SECONDS) -> Any:
        """It is sent again on each new socket, until it is answered or the time is up."""
        request = wire.Request(id=next(self._ids), call=call)
        frame, future = request.model_dump_json(), asyncio.Future[wire.Answer]()
        self._unanswered[request.id] = (frame, future)
        try:
            async with asyncio.timeout(seconds):
                await self._send(frame)
                answer = await future
        except TimeoutError:
            raise Refused(self._platform.unreachable(self._problem)) from None
        finally:
            del self._unanswered[request.id]
        if answer.error:
            raise Refused(answer.error)
        return answer.result

    async def run(self) -> None:
        """Returns only once the platform has refused the token."""
        pause = FIRST_RETRY_SECONDS
        while True:
            try:
                async with self._connect() as socket:
                    pause = FIRST_RETRY_SECONDS
                    await self._serve(socket)
            except InvalidStatus as error:
                if error.response.status_code == HTTPStatus.FORBIDDEN:
                    break
                self._problem = f"HTTP {error.response.status_code}"
            except (OSError, ValueError, WebSocketException) as error:
                self._problem = str(error) or type(error).__name__
            await asyncio.sleep(pause)
            pause = min(pause * 2, LONGEST_RETRY_SECONDS)
        for number, (_, future) in self._unanswered.items():
            if not future.done():
                future.set_result(wire.Answer(id=number, error=REFUSED))

    def _connect(self) -> connect:
        query = urlencode(self._hello.model_dump(), errors="replace")
        return connect(
            f"ws{self._platform.url[len('http') :]}/{wire.PATH}?{query}",
            additional_headers=self._platform.headers,
            proxy=None if self._platform.local else True,
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
            close_timeout=1,
            max_size=None,
        )

    async def _serve(self, socket: ClientConnection) -> None:
        self._socket = socket
        try:
            for frame, _ in list(self._unanswered.values()):
                await socket.send(frame)
            async for text in socket:
                self._receive(self._frames.validate_json(text))
        finally:
            self._socket = None

    def _receive(self, frame: wire.Answer | wire.State) -> None:
        if isinstance(frame, wire.State):
            self._on_state(frame)
        elif (pending := self._unanswered.get(frame.id)) and not pending[1].done():
            pending[1].set_result(frame)

    async def _send(self, frame: str) -> None:
        if self._socket:
            with suppress(ConnectionClosed):
                await self._socket.send(frame)
