import asyncio
from contextlib import asynccontextmanager
from ipaddress import ip_address

import pytest

from sessions.confinement import egress
from sessions.confinement.addresses import is_listed, is_public, own_addresses
from sessions.confinement.egress import EgressGuard
from sessions.confinement.run import run

PUBLIC = "93.184.216.34"
NAMES = {
    "example.com": [PUBLIC],
    "www.example.com": [PUBLIC],
    "mixed.example": ["10.0.0.1", PUBLIC],
    "inside.example": ["192.168.1.1", "::ffff:127.0.0.1"],
}
PAGE = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"


class Internet:
    """Resolves `NAMES`, and leads every connection to one server on loopback."""

    def __init__(self):
        self.lookups, self.dialled, self.heads = [], [], []

    async def resolve(self, host):
        self.lookups.append(host)
        if host not in NAMES:
            raise OSError
        return NAMES[host]

    async def connect(self, host, port):
        self.dialled.append((host, port))
        return await asyncio.open_connection(*self.server.sockets[0].getsockname())

    async def serve(self, reader, writer):
        self.heads.append(await reader.readuntil(b"\r\n\r\n"))
        if self.heads[-1].startswith(b"CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return await self.serve(reader, writer)
        writer.write(PAGE)
        return writer.close()

    @asynccontextmanager
    async def guard(self, socket, domains=None, proxy=""):
        self.server = await asyncio.start_server(self.serve, "127.0.0.1")
        stubs = {"resolve": self.resolve, "connect": self.connect}
        try:
            async with EgressGuard(socket, domains, proxy, **stubs):
                yield
        finally:
            self.server.close()


@pytest.fixture
def internet():
    return Internet()


@pytest.fixture
def socket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A relative path is short enough to connect to anywhere.
    return type(tmp_path)("guard")


async def ask(socket, request):
    reader, writer = await asyncio.open_unix_connection(socket)
    writer.write(f"{request}\r\n\r\n".encode())
    try:
        return await reader.read()
    finally:
        writer.close()


def test_it_knows_a_public_address():
    closed = """
        127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.8
        198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff0e::1
        ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1
    """
    assert [text for text in closed.split() if is_public(ip_address(text))] == []
    for text in (PUBLIC, "2606:2800::1"):
        assert is_public(ip_address(text), [ip_address("93.184.216.35")])
        assert not is_public(ip_address(text), [ip_address(text)])
    assert not is_public(ip_address("2606:2800::1"), [ip_address("2606:2800::2")])
    assert ip_address("127.0.0.1") in own_addresses()


def test_it_matches_domains_by_whole_labels():
    assert all(is_listed(host, ["Example.com"]) for host in ("example.com.", "a.b.EXAMPLE.com"))
    assert not any(is_listed(h, ["example.com", ""]) for h in ("myexample.com", "example.com.x"))


async def test_it_connects_to_the_address_that_it_checked(internet, socket):
    async with internet.guard(socket):
        plain = "GET http://mixed.example/a?b HTTP/1.1\r\nProxy-Authorization: x\r\nHost: other"
        assert await ask(socket, plain) == PAGE
        tunnelled = await ask(socket, "CONNECT example.com:443 HTTP/1.1\r\n\r\nhello")
    assert tunnelled == b"HTTP/1.1 200 Connected\r\n\r\n" + PAGE
    assert internet.lookups == ["mixed.example", "example.com"]
    assert internet.dialled == [(PUBLIC, 80), (PUBLIC, 443)]
    assert internet.heads == [
        b"GET /a?b HTTP/1.1\r\nHost: mixed.example\r\nConnection: close\r\n\r\n",
        b"hello\r\n\r\n",
    ]
    assert not socket.exists()


async def test_it_refuses_with_a_reason(internet, socket):
    refusals = {
        "CONNECT inside.example:443 HTTP/1.1": b"403 inside.example is not on the public",
        "GET http://inside.example/ HTTP/1.1": b"403 inside.example is not on the public",
        "CONNECT unknown.example:443 HTTP/1.1": b"502 The name unknown.example was not found",
        "CONNECT example.com HTTP/1.1": b"400 Send CONNECT",
        "CONNECT example.com:99999 HTTP/1.1": b"400 Send CONNECT",
        "CONNECT a\0.example.com:443 HTTP/1.1": b"400 Send CONNECT",
        "GET / HTTP/1.1": b"400 Send CONNECT",
        "GET http://example.com/ HTTP/1.1\r\nX: " + "x" * egress.MAX_HEAD: b"431 The request",
    }
    async with internet.guard(socket):
        for request, reason in refusals.items():
            assert (await ask(socket, request)).startswith(b"HTTP/1.1 " + reason)
    assert internet.dialled == []


async def test_it_does_not_even_look_up_an_unlisted_domain(internet, socket):
    async with internet.guard(socket, ("example.com",)):
        assert await ask(socket, "GET http://www.example.com/ HTTP/1.1") == PAGE
        assert b"allowed domains" in await ask(socket, "CONNECT mixed.example:443 HTTP/1.1")
    assert internet.lookups == ["www.example.com"]


async def test_it_goes_through_the_operators_proxy(internet, socket):
    async with internet.guard(socket, proxy="http://me:p%40ss@proxy.example:3128"):
        assert await ask(socket, "GET http://example.com/ HTTP/1.1") == PAGE
        assert b" 403 " in await ask(socket, "CONNECT inside.example:443 HTTP/1.1")
    assert internet.dialled == [("proxy.example", 3128)]
    assert internet.heads[0].startswith(f"CONNECT {PUBLIC}:80 ".encode())
    assert b"Basic bWU6cEBzcw==" in internet.heads[0] and b"Basic" not in internet.heads[1]


async def test_it_bounds_open_connections(internet, socket, monkeypatch):
    monkeypatch.setattr(egress, "MAX_CONNECTIONS", 2)
    async with internet.guard(socket):
        first, second, third = [await asyncio.open_unix_connection(socket) for _ in range(3)]
        assert b"503 More than 2 connections" in await third[0].read()
    for reader, writer in (first, second, third):
        assert await reader.read() == b""
        writer.close()


async def test_it_serves_a_sandbox_from_a_long_path(internet, sandboxed, place):
    socket = place.private / ("deep" * 30) / "egress"
    script = "import urllib.request as r; print(r.urlopen('http://example.com/').read())"
    async with internet.guard(socket):
        finished = await run(sandboxed(egress=socket), ["python3", "-c", script], timeout=60)
    assert finished.output == "b'hello'\n"
