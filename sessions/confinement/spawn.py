"""Starting a program without holding up the loop.

The loop's own way forks the whole node, and waits there until the child has been scheduled and
has called `exec`. On a busy machine every chat would stand still for that long.
"""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import threading
from concurrent.futures import Future

from sessions.confinement.launcher import Command


class Child:
    """A program in a session of its own, where Ctrl-C in the node's terminal does not reach."""

    def __init__(self) -> None:
        self._started: Future[int] = Future()
        self._ended: Future[int] = Future()
        for future in (self._started, self._ended):
            future.set_running_or_notify_cancel()  # No waiter can cancel it for the others.

    @property
    def returncode(self) -> int | None:
        return self._ended.result() if self._ended.done() else None

    async def start(self, command: Command, *streams: int) -> None:
        """`streams` are its input, output and error, which the caller may close afterwards."""
        # Copies, since a caller that is cancelled closes its own before they have been used.
        copies = [os.dup(each) for each in streams]
        threading.Thread(target=self._parent, args=(command, copies), daemon=True).start()
        try:
            await asyncio.wrap_future(self._started)
        except asyncio.CancelledError:
            self._started.add_done_callback(lambda _: self.kill())
            raise

    async def wait(self) -> int:
        return await asyncio.wrap_future(self._ended)

    def kill(self) -> None:
        """End it, and whatever is still in its process group."""
        with contextlib.suppress(OSError, ValueError):
            os.killpg(self._started.result(), signal.SIGKILL)

    def _parent(self, command: Command, streams: list[int]) -> None:
        """A thread that lasts as long as the child: a sandbox dies with the one that began it."""
        try:
            process = subprocess.Popen(
                command.argv,
                env=command.env,
                cwd=command.cwd,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._started.set_exception(error)
            return
        finally:
            for each in streams:
                os.close(each)
        self._started.set_result(process.pid)
        self._ended.set_result(process.wait())


class Piped(Child):
    """One that the node talks to. The pipes are sockets, which /proc lets nobody else open."""

    stdin: asyncio.Transport

    def __init__(self, line_limit: int = 2**16) -> None:
        super().__init__()
        self.stdout, self.stderr = asyncio.StreamReader(line_limit), asyncio.StreamReader()
        self._pipes = contextlib.ExitStack()

    async def open(self, command: Command) -> None:
        protocols = (
            asyncio.Protocol(),
            *map(asyncio.StreamReaderProtocol, (self.stdout, self.stderr)),
        )
        with contextlib.ExitStack() as pipes, contextlib.ExitStack() as far_ends:
            near, far = [], []
            for protocol in protocols:
                ours, theirs = socket.socketpair()
                far.append(far_ends.enter_context(theirs).fileno())
                near.append(
                    pipes.enter_context(contextlib.closing(await _connect(ours, protocol)))
                )
            await self.start(command, *far)
            self.stdin, self._pipes = near[0], pipes.pop_all()

    async def communicate(self) -> tuple[bytes, bytes]:
        """All that is left of its output and errors. However this ends, the pipes are closed."""
        with self._pipes:
            self.stdin.close()
            said = await asyncio.gather(self.stdout.read(), self.stderr.read(), self.wait())
        return said[:2]


async def _connect(end: socket.socket, protocol: asyncio.Protocol) -> asyncio.Transport:
    return (await asyncio.get_running_loop().create_unix_connection(lambda: protocol, sock=end))[0]


async def outcome_of(command: Command, seconds: float) -> tuple[int, bytes, bytes]:
    """Run one of our own helpers: its exit status, output and errors, or `TimeoutError`."""
    child = Piped()
    await child.open(command)
    try:
        output, errors = await asyncio.wait_for(child.communicate(), seconds)
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    return await child.wait(), output, errors
