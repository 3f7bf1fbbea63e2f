import asyncio
import gzip
import io
import json
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from sessions.confinement import gateway as gateway_module
from sessions.confinement import grants, relay, wire
from sessions.confinement.grants import Upstream
from sessions.confinement.metering import CallRefused, Tokens
from tests.confinement.helpers import Books, until
from tests.confinement.test_usage import SEARCH, START, end, stream
from tests.doubles.anthropic import FakeAnthropic
from tests.doubles.openai import FakeOpenAI
from tests.doubles.script import script

KEY = "dummy-real-key"
both = pytest.mark.parametrize("agent", ["anthropic", "openai"], indirect=True)


class Agent:
    """A caller with a grant, and the fake API behind it."""

    def __init__(self, gateway, provider, api, http):
        self.gateway, self.provider, self.api, self.http = gateway, provider, api, http
        self.books = Books()
        self.path = "/v1/messages" if provider == "anthropic" else "/v1/responses"
        self.use(api.url, KEY)

    def use(self, url, key):
        self.token = self.gateway.grant(Upstream(self.provider, url, key), self.books)

    def request(self, method, path, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        url = self.gateway.url + path
        return self.http.request(method, url, headers=headers, allow_redirects=False, **options)

    def call(self, step=None, prefix="", headers=(), **body):
        message = {"role": "user", "content": script(step or {})}
        if self.provider == "anthropic":
            body["messages"] = [message]
        else:
            text = [{"type": "input_text", "text": message["content"]}]
            body["input"] = [{"type": "message", "role": "user", "content": text}]
        body = {"model": "model-1", "stream": True, **body}
        return self.request("POST", prefix + self.path, headers, json=body)

    async def held(self, text="first second"):
        """A reply whose first delta has arrived, while the API waits at the gate "g"."""
        reply = await self.call({"text": text, "gate": "g"})
        await reply.content.readuntil(b'_delta"' if self.provider == "anthropic" else b'.delta"')
        return reply

    def balanced(self):
        return self.books.totals() == dict(self.api.reported[KEY])


@pytest.fixture
async def agent(request, gateway):
    provider = getattr(request, "param", "anthropic")
    api = FakeAnthropic() if provider == "anthropic" else FakeOpenAI()
    async with api, aiohttp.ClientSession() as http:
        yield Agent(gateway, provider, api, http)


@pytest.fixture
async def serve():
    """Starts a model API that misbehaves as the test's handler says."""
    async with AsyncExitStack() as stack:

        async def start(handler):
            runner = web.ServerRunner(web.Server(handler), shutdown_timeout=0.1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            return f"http://127.0.0.1:{runner.addresses[0][1]}"

        yield start


@both
async def test_it_swaps_the_token_and_records_what_the_api_reported(agent):
    usage = {"input": 70, "output": 9, "cache_read": 500, "cache_write": 30}
    for streamed in (True, False):
        async with agent.call({"text": "hello", "usage": usage}, stream=streamed) as reply:
            assert "hello" in await reply.text()
    await until(agent.balanced)
    assert [(row.model, row.tokens.input) for row in agent.books.rows] == [("model-1", 70)] * 2
    assert {request.key for request in agent.api.requests} == {KEY}
    assert agent.token not in str(agent.api.requests)


async def test_it_forwards_only_model_calls_of_a_live_token(agent, gateway):
    statuses = {
        ("GET", "/v1/models"): 200,
        ("POST", "/v1/messages/count_tokens"): 200,
        ("POST", "/v1/messages/batches"): 404,
        ("GET", "/v1/models/..%2Ffiles"): 404,
        ("DELETE", "/v1/models/mine"): 404,
        ("POST", "/v1/responses"): 404,
    }
    for endpoint, status in statuses.items():
        async with agent.request(*endpoint) as reply:
            assert reply.status == status, endpoint
    by_path = agent.call(prefix=gateway.path_for(agent.token), headers={"Authorization": "x"})
    assert (await by_path).status == 401
    gateway.revoke(agent.token)
    assert (await agent.call()).status == 401
    assert (len(agent.api.requests), agent.books.rows) == (2, [])


async def test_it_passes_on_the_operators_own_login(agent, gateway):
    agent.use(agent.api.url, None)
    prefix = gateway.path_for(agent.token)
    async with agent.call(prefix=prefix, headers={"Authorization": f"Bearer {KEY}"}) as reply:
        await reply.read()
    await until(agent.balanced)
    assert agent.books.rows[0].tokens.output == 100 and agent.token not in prefix


@both
async def test_it_refuses_what_it_cannot_afford_or_meter(agent):
    if agent.provider == "openai":
        assert (await agent.call(background=True)).status == 400
        assert (await agent.request("POST", agent.path, data=b"[")).status == 400
    agent.books.refusal = CallRefused("The daily budget is spent.")
    async with agent.call() as reply:
        assert (reply.status, reply.headers["x-should-retry"]) == (400, "false")
        assert (await reply.json())["error"]["message"] == "The daily budget is spent."
    too_long = io.BytesIO(b" " * (relay.MAX_BODY + 1))
    assert (await agent.request("POST", agent.path, data=too_long)).status == 413
    assert agent.api.requests == []


async def test_it_streams_while_a_record_waits_but_admits_nothing_more(agent):
    agent.books.writable.clear()
    async with agent.call() as reply:
        assert "message_stop" in await reply.text()
    second = asyncio.ensure_future(agent.call())
    await agent.request("GET", "/v1/models")
    assert len(agent.books.rows) == 1
    agent.books.writable.set()
    await (await second).read()
    await until(agent.balanced)


async def test_it_cuts_off_an_interrupted_call_and_keeps_the_reported_counts(agent):
    (await agent.held()).close()
    await until(lambda: not agent.api.waiting["g"] and agent.balanced())
    assert agent.books.rows[0].tokens == Tokens(input=1000, output=1)


@both
async def test_it_reads_on_when_hanging_up_would_leave_output_uncounted(agent):
    (await agent.held("x" * 9000 + " more")).close()
    await agent.request("GET", "/v1/models")
    agent.api.open("g")
    await until(lambda: agent.books.totals()["output"] == 100 and agent.balanced())


async def test_it_estimates_only_when_the_final_counts_never_come(agent, monkeypatch):
    monkeypatch.setattr(relay, "READ_ON_SECONDS", 0.05)
    for _ in range(2):  # The allowance covers one of these.
        (await agent.held("x" * 2400)).close()
        await until(lambda: not agent.api.waiting["g"])
    await until(lambda: [row.tokens.output for row in agent.books.rows] == [1, 800])


async def test_it_bounds_calls_in_flight_and_aborts_them_on_revoke(agent, gateway):
    replies = [await agent.held() for _ in range(grants.MAX_CALLS)]
    queued = asyncio.ensure_future(agent.call())
    assert not (await asyncio.wait([queued], timeout=0.1))[0]
    gateway.revoke(agent.token)
    results = await asyncio.gather(queued, *(r.read() for r in replies), return_exceptions=True)
    assert all(isinstance(result, aiohttp.ClientError) for result in results)
    await until(lambda: not agent.api.waiting["g"] and agent.balanced())
    assert len(agent.books.rows) == grants.MAX_CALLS


async def test_it_keeps_the_key_out_of_errors_and_follows_no_redirect(agent):
    headers = {"retry-after": "7", "request-id": KEY, "set-cookie": "a=b"}
    async with agent.call({"status": 429, "message": f"No {KEY}", "headers": headers}) as reply:
        assert (reply.status, reply.headers["retry-after"]) == (429, "7")
        assert KEY not in await reply.text() + str(reply.headers)
        assert "set-cookie" not in reply.headers
    moved = {"status": 307, "headers": {"location": f"{agent.api.url}/v1/messages"}}
    assert (await agent.call(moved)).status == 400
    assert len(agent.api.requests) == 2
    await agent.api.stop()
    assert (await agent.call()).status == 502
    assert [row.tokens for row in agent.books.rows] == [None] * 3


async def test_it_meters_a_compressed_reply_and_reuses_its_connection(agent, serve):
    peers = set()

    async def compressed(request):
        peers.add(request.transport.get_extra_info("peername"))
        body = gzip.compress(json.dumps({"usage": {"output_tokens": 5}}).encode())
        return web.Response(body=body, headers={"Content-Encoding": "gzip"})

    agent.use(await serve(compressed), KEY)
    for _ in range(2):
        assert b"usage" in await (await agent.call(headers={"Accept-Encoding": "gzip"})).read()
    await until(lambda: agent.books.totals()["output"] == 10)
    assert len(peers) == 1


async def test_it_does_not_pass_off_a_broken_stream_as_whole(agent, serve):
    async def broken(request):
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(request)
        await reply.write(b": hello\n\n")
        request.transport.close()
        return reply

    agent.use(await serve(broken), KEY)
    with pytest.raises(aiohttp.ClientPayloadError):
        await (await agent.call()).read()


async def test_it_reads_on_once_the_provider_has_searched(agent, serve):
    hung_up = asyncio.Event()

    async def searching(request):
        reply = web.StreamResponse()
        await reply.prepare(request)
        await reply.write(stream(START, SEARCH))
        await hung_up.wait()
        await reply.write(stream(end(server_tool_use={"web_search_requests": 3})))
        return reply

    agent.use(await serve(searching), KEY)
    reply = await agent.call()
    await reply.content.readuntil(b"web_search")
    reply.close()
    await until(lambda: agent.books.rows[0].tokens)
    hung_up.set()
    await until(lambda: agent.books.rows[0].tokens.searches == 3)


async def test_it_bounds_one_sandboxes_connections(gateway, monkeypatch):
    if not hasattr(gateway_module.socket, "SO_PEERCRED"):
        pytest.skip("needs Linux")
    monkeypatch.setattr(gateway_module, "MAX_CONNECTIONS", 1)
    first, second = [await asyncio.open_unix_connection(gateway.socket) for _ in range(2)]
    assert await second[0].read() == b""
    first[1].write(b"GET / HTTP/1.0\r\n\r\n")
    assert b" 401 " in await first[0].read()
    assert gateway.socket.parent.stat().st_mode & 0o777 == 0o700


def test_it_uses_the_operators_proxy_except_for_loopback(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    assert wire.proxy_for("https://api.example") == "http://proxy.example:3128"
    assert wire.proxy_for("https://inside.example") is None
    assert wire.proxy_for("https://127.0.0.1:9") is None
