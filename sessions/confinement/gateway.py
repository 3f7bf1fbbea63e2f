"""The model gateway: agents hold a token, and only this server holds the key."""

import asyncio
import contextlib
import hashlib
import secrets
import shutil
import socket
import struct
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from sessions.confinement import wire
from sessions.confinement.grants import Grant, Upstream
from sessions.confinement.metering import Meter
from sessions.confinement.relay import MAX_BODY, Call

MAX_CONNECTIONS = 128
"""Per sandbox, so that none can use up the node's file descriptors."""


class Gateway:
    url: str
    """For sessions on the host. Set by `start`."""
    socket: Path
    """For sandboxes. Set by `start`."""

    def __init__(self) -> None:
        self._grants: dict[str, Grant] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._stack = contextlib.AsyncExitStack()

    async def start(self) -> None:
        self._client = await self._stack.enter_async_context(
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=55),
                timeout=aiohttp.ClientTimeout(connect=30, sock_read=900),
                cookie_jar=aiohttp.DummyCookieJar(),  # Tenants share this client.
            )
        )
        # Not under TMPDIR, which can be longer than a socket's path may be.
        directory = Path(tempfile.mkdtemp(prefix="botyard-", dir="/tmp"))
        self._stack.callback(shutil.rmtree, directory, ignore_errors=True)
        self.socket = directory / "gateway"

        requests = partial(
            web.BaseRequest, loop=asyncio.get_running_loop(), client_max_size=MAX_BODY
        )
        server = _Server(
            self._handle, request_factory=requests, handler_cancellation=True, access_log=None
        )
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        await web.UnixSite(runner, self.socket).start()

    async def stop(self) -> None:
        """Abort the calls in flight, and wait until their counts are stored."""
        for grant in list(self._grants.values()):
            self.revoke(grant.token)
        await asyncio.gather(*self._closing)
        await self._stack.aclose()

    def grant(self, upstream: Upstream, meter: Meter) -> str:
        """A token that stands in for the key until it is revoked."""
        token = f"botyard-{secrets.token_urlsafe(32)}"
        self._grants[_name(token)] = Grant(token, upstream, meter)
        return token

    def revoke(self, token: str) -> None:
        """Refuse the token from now on, and abort its calls in flight."""
        if grant := self._grants.pop(_name(token), None):
            grant.revoke()
            closing = asyncio.create_task(grant.settled())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def recorded(self, token: str) -> None:
        """Wait until the counts that the API has reported so far are stored."""
        if grant := self._grants.get(_name(token)):
            await grant.recorded()

    def path_for(self, token: str) -> str:
        """A suffix for the base URL, naming the grant of an agent that sends its own login.

        It does not reveal the token, and by itself it never unlocks a key.
        """
        return f"/grant/{_name(token)}"

    def _identify(self, request: web.BaseRequest) -> tuple[Grant | None, str]:
        path = request.path
        if path.startswith("/grant/"):
            name, _, rest = path.removeprefix("/grant/").partition("/")
            path = f"/{rest}"
            if (grant := self._grants.get(name)) and grant.upstream.key is None:
                return grant, path
        for token in wire.presented_tokens(request.headers):
            if grant := self._grants.get(_name(token)):
                return grant, path
        return None, path

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        grant, path = self._identify(request)
        if grant is None:
            return wire.error_reply(401, "This session's token is unknown or has been revoked.")
        endpoint = (grant.upstream.provider, request.method, path)
        if not (wire.is_billable(*endpoint) or wire.is_free(*endpoint)):
            return wire.error_reply(404, "The gateway forwards model calls only.")

        # The call is the grant's task, because it may have to outlive the caller.
        call = Call(self._client, grant, request, path)
        task = asyncio.create_task(call.run())
        grant.calls.add(task)
        task.add_done_callback(grant.calls.discard)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if call.waiting:
                task.cancel()
            call.hang_up()
            call.cut()
            raise


class _Server(web.Server):
    """Closes a sandbox's connections beyond its share."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._callers: dict[object, str] = {}
        self._open: Counter[str] = Counter()

    def connection_made(self, handler: Any, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        connection = transport.get_extra_info("socket")
        if connection.family == socket.AF_UNIX and hasattr(socket, "SO_PEERCRED"):
            caller = self._callers[handler] = _sandbox_of(connection)
            self._open[caller] += 1
            if self._open[caller] > MAX_CONNECTIONS:
                transport.abort()

    def connection_lost(self, handler: Any, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        if handler in self._callers:
            self._open -= Counter([self._callers.pop(handler)])


def _sandbox_of(connection: socket.socket) -> str:
    """The caller's process namespace. Callers that have none to show share the empty name."""
    pid, _, _ = struct.unpack(
        "3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    )
    try:
        return str(Path(f"/proc/{pid}/ns/pid").readlink())
    except OSError:
        return ""


def _name(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()[:32]
