"""The egress guard: the HTTP proxy that is a sandbox's only way to the internet."""

import asyncio
import base64
import contextlib
import os
import re
import socket as sockets
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from sessions.confinement.addresses import is_listed, is_public, own_addresses
from sessions.confinement.launcher import make_private

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Resolver = Callable[[str], Awaitable[Sequence[str]]]
Connector = Callable[[str, int], Awaitable[Stream]]

MAX_CONNECTIONS = 128
MAX_HEAD = 32 * 1024
_HEAD_SECONDS = 30
_CONNECT_SECONDS = 10
_ADDRESSES_TRIED = 4
_END_OF_HEAD = b"\r\n\r\n"
_HOST = re.compile(r"([\w-]{1,63}\.){0,30}[\w-]{1,63}\.?|[0-9a-f:.]*:[0-9a-f:.]*", re.ASCII)
_FOR_THE_PROXY = re.compile(r"(host|connection|keep-alive|proxy-[\w-]+)\s*:", re.IGNORECASE)


class _Refused(Exception):
    def __init__(self, status: int, reason: str) -> None:
        text = f"{reason}\n"
        # Most clients show only the status line of a failed CONNECT, so it says why too.
        self.reply = (
            f"HTTP/1.1 {status} {reason}\r\nContent-Type: text/plain\r\n"
            f"Content-Length: {len(text)}\r\nConnection: close\r\n\r\n{text}"
        ).encode()


@dataclass(frozen=True, slots=True)
class _Request:
    host: str
    port: int
    head: bytes
    """What to send to the server first. Empty for a tunnel."""


class EgressGuard:
    """Serves one session on `socket`. `domains` of None allows the whole public internet."""

    def __init__(
        self,
        socket: Path,
        domains: tuple[str, ...] | None,
        upstream_proxy: str = "",
        *,
        resolve: Resolver | None = None,
        connect: Connector = asyncio.open_connection,
    ) -> None:
        self.socket = socket
        self._domains = domains
        self._proxy = urlsplit(upstream_proxy) if upstream_proxy else None
        if self._proxy and not (self._proxy.scheme == "http" and self._proxy.hostname):
            raise ValueError("The upstream proxy must be a URL like http://proxy.example:3128.")
        self._resolve = resolve or self._look_up
        self._connect = connect
        self._clients: set[asyncio.Task[None]] = set()
        # Its own threads, so that one tenant's slow lookups cannot hold up the node's.
        self._lookups = ThreadPoolExecutor(4, "egress")

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_unix_server(
            self._accept, sock=_listen(self.socket), limit=MAX_HEAD
        )
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._server.close()
        self.socket.unlink(missing_ok=True)
        self._lookups.shutdown(wait=False, cancel_futures=True)
        for client in self._clients:
            client.cancel()
        await asyncio.gather(*self._clients, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._clients) >= MAX_CONNECTIONS:
            writer.write(_Refused(503, f"More than {MAX_CONNECTIONS} connections are open").reply)
            writer.close()
            return
        client = asyncio.create_task(self._serve(reader, writer))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)
        client.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            try:
                request = _parse(await _read_head(reader))
                server = await self._open(request.host, request.port)
            except _Refused as refusal:
                writer.write(refusal.reply)
            else:
                await _join(request, (reader, writer), server)
            # The connection keeps its place in the count until its last bytes are taken.
            writer.close()
            await writer.wait_closed()

    async def _open(self, host: str, port: int) -> Stream:
        # Checked before the lookup, since a DNS query can itself carry data out.
        if self._domains is not None and not is_listed(host, self._domains):
            raise _Refused(403, f"{host} is not among this workspace's allowed domains")
        try:
            found = await asyncio.wait_for(self._resolve(host), _CONNECT_SECONDS)
        except (OSError, UnicodeError):
            raise _Refused(502, f"The name {host} was not found") from None
        own = own_addresses()
        allowed = [address for address in found if is_public(ip_address(address), own)]
        if not allowed:
            raise _Refused(403, f"{host} is not on the public internet")
        # From here on only the checked address is used, so a second answer cannot differ.
        for address in allowed[:_ADDRESSES_TRIED]:
            with contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
                return await asyncio.wait_for(self._dial(address, port), _CONNECT_SECONDS)
        route = " through the upstream proxy" if self._proxy else ""
        raise _Refused(502, f"Could not connect to {host} on port {port}{route}")

    async def _look_up(self, host: str) -> list[str]:
        found = await asyncio.get_running_loop().run_in_executor(
            self._lookups, sockets.getaddrinfo, host, None, 0, sockets.SOCK_STREAM
        )
        return [str(entry[4][0]) for entry in found]

    async def _dial(self, address: str, port: int) -> Stream:
        proxy = self._proxy
        if proxy is None:
            return await self._connect(address, port)
        # Plain requests are tunnelled too. Given to the proxy as they are, a second request on
        # the same connection would reach it unchecked.
        target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
        if proxy.username:
            login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
            head += f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}\r\n"
        reader, writer = await self._connect(proxy.hostname or "", proxy.port or 80)
        with contextlib.ExitStack() as unless_accepted:
            unless_accepted.callback(writer.close)
            writer.write(f"{head}\r\n".encode())
            if not re.match(rb"HTTP/1\.[01] 2\d\d", await reader.readuntil(_END_OF_HEAD)):
                raise ConnectionRefusedError
            unless_accepted.pop_all()
        return reader, writer


def _listen(path: Path) -> sockets.socket:
    make_private(path.parent)
    path.unlink(missing_ok=True)
    listener = sockets.socket(sockets.AF_UNIX)
    directory = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        # A socket's address holds about 100 bytes. Going through /proc lifts that limit.
        alias = Path(f"/proc/self/fd/{directory}")
        listener.bind(str(alias / path.name if alias.is_dir() else path))
    finally:
        os.close(directory)
    return listener


async def _read_head(reader: asyncio.StreamReader) -> str:
    try:
        head = await asyncio.wait_for(reader.readuntil(_END_OF_HEAD), _HEAD_SECONDS)
    except asyncio.LimitOverrunError:
        raise _Refused(431, f"The request's headers exceed {MAX_HEAD >> 10} KB") from None
    return head.removesuffix(_END_OF_HEAD).decode("latin-1")


def _parse(head: str) -> _Request:
    malformed = _Refused(400, "Send CONNECT host:port, or a request for a full http:// URL")
    line, *headers = head.split("\r\n")
    try:
        method, target, version = line.split(" ")
        tunnel = method == "CONNECT"
        url = urlsplit(f"//{target}" if tunnel else target)
        host, port = url.hostname or "", url.port
    except ValueError:
        raise malformed from None
    if not _HOST.fullmatch(host) or not (port if tunnel else url.scheme == "http"):
        raise malformed
    if tunnel:
        return _Request(host, port or 443, b"")
    lines = [
        f"{method} {url.path or '/'}{'?' if url.query else ''}{url.query} {version}",
        f"Host: {url.netloc.rpartition('@')[2]}",
        *(header for header in headers if not _FOR_THE_PROXY.match(header)),
        # The client's next request may be for another server.
        "Connection: close",
    ]
    return _Request(host, port or 80, "\r\n".join(lines).encode("latin-1") + _END_OF_HEAD)


async def _join(request: _Request, client: Stream, server: Stream) -> None:
    """Copy both ways until the server has finished, or has been silent since the client did."""
    if request.head:
        server[1].write(request.head)
    else:
        client[1].write(b"HTTP/1.1 200 Connected" + _END_OF_HEAD)
    sending = asyncio.create_task(_copy(client[0], server[1]))
    try:
        while True:
            try:
                async with asyncio.timeout(_HEAD_SECONDS):
                    chunk = await server[0].read(1 << 16)
            except TimeoutError:
                if sending.done() or server[0].exception():
                    return
                continue
            if not chunk or client[1].is_closing():
                return
            client[1].write(chunk)
            await client[1].drain()
    finally:
        server[1].transport.abort()
        sending.cancel()
        await asyncio.wait([sending])


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    # uvloop raises RuntimeError on writing to a closed connection.
    with contextlib.suppress(OSError, RuntimeError):
        while chunk := await source.read(1 << 16):
            sink.write(chunk)
            await sink.drain()
        sink.write_eof()
