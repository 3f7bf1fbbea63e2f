"""An agent's process, spoken to in lines of JSON."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sessions.agents.events import Event, Fault
from sessions.agents.protocol import AgentError
from sessions.confinement.launcher import Launcher
from sessions.confinement.spawn import Piped

logger = logging.getLogger(__name__)

Json = dict[str, Any]

LINE_LIMIT = 64 * 2**20
STDERR_KEPT = 2000
EXIT_GRACE = 0.3


class AgentProcess:
    """Owns the process, the tasks that serve it and the events that come of it.

    `receive` gets each message as it is read and must not wait: replies to our own requests
    share the pipe, so a stalled reader would also stall an interrupt.
    """

    def __init__(self, launcher: Launcher, receive: Callable[[Json], None]) -> None:
        self._launcher = launcher
        self._receive = receive
        self._process: Piped | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._stderr = b""
        self._failure: AgentError | None = None
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def start(
        self, argv: Sequence[str], env: Mapping[str, str], programs: Sequence[Path]
    ) -> None:
        command = await asyncio.to_thread(self._launcher.command, argv, env, programs)
        process = Piped(LINE_LIMIT)
        try:
            await process.open(command)
        except OSError as error:
            raise AgentError(Fault.CRASHED, f"The agent could not start: {error}") from error
        self._process = process
        self.spawn(self._read(process))

    def write(self, line: str) -> None:
        self.check_running()
        assert self._process
        if not self._process.stdin.is_closing():
            self._process.stdin.write(line.encode())

    def emit(self, event: Event) -> None:
        if not self._ended.done():
            self._events.put_nowait(event)

    async def events(self) -> AsyncIterator[Event]:
        while (event := await self._events.get()) is not None:
            yield event
        self._events.put_nowait(None)
        if self._failure:
            raise self._failure

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` until the process is closed. If it raises, the agent has failed."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    async def reply(self, pending: "asyncio.Future[Any]") -> Any:
        """Wait for something that only a living process can deliver."""
        try:
            await asyncio.wait([pending, self._ended], return_when=asyncio.FIRST_COMPLETED)
            if not pending.done():
                self.check_running()
            return pending.result()
        finally:
            pending.cancel()

    def fail(self, error: AgentError) -> None:
        if not self._ended.done():
            self._failure = error
            self._end()

    async def close(self) -> None:
        self._end()
        process, self._process = self._process, None
        if process is None:
            return
        process.stdin.close()
        try:
            # An idle agent takes this as its cue to save its state and leave.
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), EXIT_GRACE)
        finally:
            for task in self._tasks:
                task.cancel()
            await self._launcher.kill()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), EXIT_GRACE)  # Releases the pipes.

    def _end(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)
            self._events.put_nowait(None)

    def check_running(self) -> None:
        if self._ended.done() or self._process is None:
            raise self._failure or AgentError(Fault.CRASHED, "The agent is not running.")

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if task.cancelled() or (error := task.exception()) is None:
            return
        if not isinstance(error, AgentError):
            logger.error("Lost track of an agent", exc_info=error)
            error = AgentError(Fault.CRASHED, "The agent sent something that could not be read.")
        self.fail(error)

    async def _read(self, process: Piped) -> None:
        complaints = self.spawn(self._keep_stderr(process.stderr))
        async for line in process.stdout:
            # A killed process can leave half a line.
            if line.startswith(b"{") and line.endswith(b"\n") and not self._ended.done():
                self._receive(json.loads(line))
        await asyncio.wait([complaints], timeout=EXIT_GRACE)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), EXIT_GRACE)
        last_words = self._stderr.decode(errors="replace").strip()
        raise AgentError(Fault.CRASHED, f"Exit status {process.returncode}. {last_words}".strip())

    async def _keep_stderr(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(2**16):
            self._stderr = (self._stderr + chunk)[-STDERR_KEPT:]
