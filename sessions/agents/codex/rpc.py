"""JSON-RPC with the app server.

The client in openai-codex answers requests on its only reader thread, so one pending approval
would hold up every event, and the interrupt too.
"""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from sessions.agents.events import Fault
from sessions.agents.process import AgentProcess, Json
from sessions.agents.protocol import AgentError
from sessions.confinement.launcher import Launcher

METHOD_NOT_FOUND = -32601


class Refused(AgentError):
    """The app server answered a request with an error."""


class Connection:
    """`notice` takes notifications. `answer` takes requests, and returns None to refuse one."""

    def __init__(
        self,
        launcher: Launcher,
        notice: Callable[[str, Json], None],
        answer: Callable[[str, Json], Awaitable[Json | None]],
    ) -> None:
        self.process = AgentProcess(launcher, self._receive)
        self._notice = notice
        self._answer = answer
        self._ids = itertools.count(1)
        self._ours: dict[int, asyncio.Future[Json]] = {}
        self._theirs: dict[asyncio.Task[None], str] = {}

    async def call(self, method: str, **params: Any) -> Json:
        number = next(self._ids)
        pending = self._ours[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(id=number, method=method, params=params)
            reply = await self.process.reply(pending)
        finally:
            del self._ours[number]
        if "error" in reply:
            raise Refused(Fault.OTHER, reply["error"]["message"])
        result: Json = reply["result"]
        return result

    def notify(self, method: str) -> None:
        self._send(method=method)

    def abandon(self, thread: str) -> None:
        """Stop working on a thread's requests, which it no longer waits for."""
        for task, asker in self._theirs.items():
            if asker == thread:
                task.cancel()

    def _send(self, **message: Any) -> None:
        # The server drops, with no reply, a line that holds half a surrogate pair.
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace").decode()
        self.process.write(line + "\n")

    def _receive(self, message: Json) -> None:
        match message:
            case {"method": method, "id": number, "params": params}:
                task = self.process.spawn(self._serve(number, method, params))
                self._theirs[task] = params.get("threadId", "")
                task.add_done_callback(self._theirs.pop)
            case {"method": method, "params": params}:
                self._notice(method, params)
            case {"id": number} if number in self._ours and not self._ours[number].done():
                self._ours[number].set_result(message)

    async def _serve(self, number: object, method: str, params: Json) -> None:
        if (result := await self._answer(method, params)) is None:
            self._send(id=number, error={"code": METHOD_NOT_FOUND, "message": "Not supported."})
        else:
            self._send(id=number, result=result)
