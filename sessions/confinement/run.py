"""Running one command to its end under a workspace's confinement."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from sessions.confinement.launcher import Command, Launcher
from sessions.confinement.marks import MARK, kill_marked
from sessions.confinement.spawn import Child

_NOT_STARTED = 127


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    output: str
    """Standard output and error together. If `truncated`, the start and the end of them."""
    timed_out: bool = False
    truncated: bool = False


class _Output(asyncio.Protocol):
    def __init__(self, limit: int) -> None:
        self.closed = asyncio.Event()
        self.truncated = False
        self._limit = limit
        self._kept = bytearray()

    def data_received(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self.truncated = True

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        if self.truncated:
            start, end = self._kept[: self._limit // 2], self._kept[self._limit // 2 :]
            return f"{start.decode(errors='replace')}\n…\n{end.decode(errors='replace')}"
        return self._kept.decode(errors="replace")


async def run(
    launcher: Launcher,
    argv: Sequence[str],
    *,
    timeout: float,  # noqa: ASYNC109 (the output so far is returned, which cancelling cannot do)
    max_output: int = 64 * 1024,
    stdin: bytes = b"",
) -> Finished:
    """Whatever the command started is killed when it ends, times out or is cancelled."""
    command = await asyncio.to_thread(launcher.command, argv)
    reader, writer = os.pipe()
    pipe, output = await asyncio.get_running_loop().connect_read_pipe(
        lambda: _Output(max_output), os.fdopen(reader, "rb", buffering=0)
    )
    with contextlib.closing(pipe):
        try:
            process = await _start(command, stdin, writer)
        except OSError as error:
            return Finished(_NOT_STARTED, f"{error.filename or argv[0]}: {error.strerror}")
        timed_out = False
        try:
            await asyncio.wait_for(process.wait(), timeout)
        except TimeoutError:
            timed_out = True
        finally:
            await asyncio.shield(_end(process, command))
        # A host process that shed its mark may hold the pipe open for ever.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(output.closed.wait(), 1)
    return Finished(await process.wait(), output.text(), timed_out, output.truncated)


async def _start(command: Command, stdin: bytes, output: int) -> Child:
    with os.fdopen(output, "wb"), tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        await (process := Child()).start(command, source.fileno(), output, output)
    return process


async def _end(process: Child, command: Command) -> None:
    await asyncio.to_thread(kill_marked, command.env[MARK])
    process.kill()  # Its group also holds those that cleared their environment.
    await process.wait()
