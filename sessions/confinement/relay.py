"""One call through the gateway, from admission to its last recorded count.

An agent's shell holds the token, so hanging up must not make output free. When the caller goes
away before the final counts:

- An ordinary interrupt is cut off at once and keeps the reported counts: the API has reported
  the input, has run no tool of its own, and the output so far fits the grant's small allowance.
- Any other call is read to its end, for the API's own figures.
- Only if those never come (the wait runs out, the stream breaks, the grant is revoked) is the
  call estimated from the bytes that passed.
"""

import asyncio
import contextlib
import logging

import aiohttp
from aiohttp import web

from sessions.confinement import screening, wire
from sessions.confinement.grants import Grant
from sessions.confinement.metering import CallRefused, Tab, Tokens
from sessions.confinement.usage import UsageReader

logger = logging.getLogger(__name__)

MAX_BODY = 32 * 1024 * 1024
READ_ON_SECONDS = 60.0
# A reply that ends within this of its first counts is written to the books once, not twice.
EARLY_COUNTS_SECONDS = 0.05
_MAX_ERROR_BODY = 256 * 1024


class Call:
    def __init__(
        self, client: aiohttp.ClientSession, grant: Grant, request: web.BaseRequest, path: str
    ) -> None:
        self.waiting = True
        """Whether the call is still queued or being received, and so can simply be cancelled."""
        self._client = client
        self._grant = grant
        self._request = request
        self._path = path
        self._usage = UsageReader(grant.upstream.provider, b"")
        self._tab: Tab | None = None
        self._recorded: Tokens | None = None
        self._early: asyncio.TimerHandle | None = None
        self._reply: web.StreamResponse | None = None
        self._patience: asyncio.Timeout | None = None
        self._gone = False
        self._excused = False

    async def run(self) -> web.StreamResponse:
        upstream = self._grant.upstream
        async with self._grant.slots:
            try:
                body = await self._request.read()
                self.waiting = False
                body = body and screening.passed(upstream, body)
                if wire.is_billable(upstream.provider, self._request.method, self._path):
                    self._usage = UsageReader(upstream.provider, body)
                    self._tab = await self._grant.admit()
            except web.HTTPRequestEntityTooLarge:
                return wire.error_reply(413, f"A request may hold {MAX_BODY >> 20} MB at most.")
            except (web.RequestPayloadError, ConnectionError):
                return wire.error_reply(400, "The request's body could not be read.")
            except CallRefused as refusal:
                return wire.error_reply(400, str(refusal))
            if self._gone:
                return wire.error_reply(400, "The caller hung up.")
            try:
                async with asyncio.timeout(None) as self._patience:
                    return await self._forward(body)
            except (aiohttp.ClientError, TimeoutError) as error:
                return self._broken(error)
            finally:
                self._patience = None
                self._settle()

    def hang_up(self) -> None:
        if self._gone:
            return
        self._gone = True
        if self._patience is not None:
            wait = 0 if self._may_stop() else READ_ON_SECONDS
            self._patience.reschedule(asyncio.get_running_loop().time() + wait)

    async def _forward(self, body: bytes) -> web.StreamResponse:
        upstream = self._grant.upstream
        url = wire.target_url(upstream, self._path, self._request.headers)
        async with self._client.request(
            self._request.method,
            url,
            params=self._request.query,
            headers=wire.request_headers(self._request.headers, self._grant),
            data=body or None,
            proxy=wire.proxy_for(url),
            allow_redirects=False,
        ) as answer:
            headers = wire.reply_headers(answer.headers, upstream.key)
            if answer.status >= 300:
                self._tab = None  # The API does not charge for an error.
                if answer.status == 429 and upstream.provider == "openai":
                    headers.setdefault("retry-after", "2")  # Codex retries only if told when.
                return await _failure(answer, headers, upstream.key)
            self._reply = web.StreamResponse(status=answer.status, headers=headers)
            with contextlib.suppress(ConnectionError):
                await self._reply.prepare(self._request)
            await self._stream(answer, self._reply)
            return self._reply

    async def _stream(self, answer: aiohttp.ClientResponse, reply: web.StreamResponse) -> None:
        async for chunk in answer.content.iter_any():
            # Counted before it is sent, so the caller's next call finds this one on the books.
            self._usage.feed(chunk)
            if self._usage.final:
                self._record_reported()
            elif self._usage.tokens and not self._early:
                loop = asyncio.get_running_loop()
                self._early = loop.call_later(EARLY_COUNTS_SECONDS, self._record_reported)
            if not self._gone:
                try:
                    await reply.write(chunk)
                except ConnectionError:
                    self.hang_up()
            elif not self._usage.final and self._may_stop():
                return
        self._usage.finish()
        self._record_reported()
        # Now, before the thread that stores the counts competes for the interpreter.
        with contextlib.suppress(ConnectionError):
            await reply.write_eof()

    def _may_stop(self) -> bool:
        """Whether the call can be dropped now without a gap in the books."""
        if self._tab is None or self._usage.final:
            return True
        if self._usage.provider_worked:
            return False
        if not self._excused and self._usage.tokens is not None:
            self._excused = self._grant.excuse(self._usage.unreported_output)
        return self._excused

    def _settle(self) -> None:
        if self._early:
            self._early.cancel()
        if self._may_stop():
            self._record_reported()
        elif self._reply is not None or self._gone:
            self._record(self._usage.estimate())

    def _record_reported(self) -> None:
        self._record(self._usage.tokens)

    def _record(self, tokens: Tokens | None) -> None:
        if self._tab is not None and tokens is not None and tokens != self._recorded:
            self._recorded = tokens
            self._grant.record(self._tab, self._usage.model, tokens)

    def _broken(self, error: Exception) -> web.StreamResponse:
        # The error's own text may quote the request's headers or the proxy's password.
        cause = type(error).__name__
        if not self._gone:
            logger.warning("A call to the model API failed: %s", cause)
        if self._reply is not None:
            self.cut()
        return wire.error_reply(502, f"The model API could not be reached ({cause}).")

    def cut(self) -> None:
        """Drop the caller's connection, so that half a reply cannot pass for a whole one."""
        if self._request.transport is not None:
            self._request.transport.close()


async def _failure(
    answer: aiohttp.ClientResponse, headers: dict[str, str], key: str | None
) -> web.Response:
    if answer.status < 400:
        return wire.error_reply(400, "The model API answered with a redirect. Check its URL.")
    try:
        await answer.content.readexactly(_MAX_ERROR_BODY)
    except asyncio.IncompleteReadError as whole:
        body = whole.partial.replace(key.encode(), b"[key]") if key else whole.partial
        return web.Response(status=answer.status, headers=headers, body=body)
    return wire.error_reply(answer.status, "The model API's error was too long to pass on.")
