"""The HTTP back ends under python-telegram-bot's request layer."""

import asyncio
import io
import json
import logging
import ssl
from functools import cache
from typing import Any

import aiohttp
import httpx
from telegram.error import TelegramError
from telegram.request import BaseRequest, HTTPXRequest, RequestData

from botyard.core.redaction import redact

CONNECT_SECONDS = 10
# Long enough to skip a TLS handshake within a conversation, and shorter than servers allow.
KEEPALIVE_SECONDS = 50


def request_for(proxy: str) -> BaseRequest:
    """aiohttp needs far less CPU a call than httpx, but only httpx speaks SOCKS."""
    return SocksRequest(proxy) if proxy.startswith("socks") else PooledRequest(proxy)


def _parse_quietly(payload: bytes) -> dict[str, Any]:
    # The library's parser logs what it cannot read, and error pages tend to echo the URL.
    try:
        body = json.loads(payload)
    except ValueError:
        body = None
    if not isinstance(body, dict) or "ok" not in body:
        raise TelegramError("the answer did not come from the Bot API")
    return body


@cache
def _tls() -> ssl.SSLContext:
    """One context for every bot: each takes tens of milliseconds and a megabyte to build."""
    return httpx.create_ssl_context()


class _Pool:
    """The connections that all bots on one event loop share."""

    def __init__(self) -> None:
        self.users: set[BaseRequest] = set()
        self.session = aiohttp.ClientSession(
            # No limit, since every bot parks a long poll on a connection of its own.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEPALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
        )


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


class PooledRequest(BaseRequest):
    """Requests over the shared pool, direct or through an HTTP proxy. Callers set deadlines."""

    parse_json_payload = staticmethod(_parse_quietly)

    def __init__(self, proxy: str) -> None:
        self._proxy = proxy or None

    @property
    def read_timeout(self) -> None:
        return None

    async def initialize(self) -> None:
        """The pool opens on first use."""

    async def shutdown(self) -> None:
        loop = asyncio.get_running_loop()
        if pool := _pools.get(loop):
            pool.users.discard(self)
            if not pool.users:
                await _pools.pop(loop).session.close()

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        loop = asyncio.get_running_loop()
        pool = _pools.get(loop) or _pools.setdefault(loop, _Pool())
        pool.users.add(self)
        async with pool.session.request(
            method,
            url,
            data=_body(request_data) if request_data else None,
            proxy=self._proxy,
            ssl=_tls() if url.startswith("https:") else True,
            allow_redirects=False,
        ) as response:
            return response.status, await response.read()


def _body(data: RequestData) -> aiohttp.JsonPayload | aiohttp.FormData:
    if not data.contains_files:
        return aiohttp.JsonPayload(data.parameters)
    form = aiohttp.FormData(data.json_parameters)
    for field, (filename, content, mime) in data.multipart_data.items():
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        form.add_field(field, stream, filename=filename, content_type=mime)
    return form


class SocksRequest(HTTPXRequest):
    """Requests through a SOCKS proxy, on a small pool for each bot."""

    parse_json_payload = staticmethod(_parse_quietly)

    def __init__(self, proxy: str) -> None:
        logging.getLogger("httpx").addFilter(_hide_token)
        super().__init__(
            proxy=proxy,
            connection_pool_size=16,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=None,
            write_timeout=None,
            media_write_timeout=None,
            pool_timeout=None,
            httpx_kwargs={"verify": _tls(), "trust_env": False},
        )


def _hide_token(record: logging.LogRecord) -> bool:
    """httpx logs the URL of every request."""
    record.msg, record.args = redact(record.getMessage()), ()
    return True
