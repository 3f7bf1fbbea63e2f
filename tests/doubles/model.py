"""What the fake model APIs have in common. `script.py` says how to make them answer."""

import asyncio
import json
import time
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import web

USAGE = {"input": 1000, "output": 100, "cache_read": 0, "cache_write": 0}


@dataclass
class Request:
    at: float
    path: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: Any
    key: str
    first_text_at: float | None = None


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


class Reply:
    """One answer on its way out."""

    def __init__(self, api, http, step):
        self.api = api
        self.http = http
        self.request = http[RECORD]
        self.step = step
        self.usage = {**USAGE, **step.get("usage", {})}
        self.response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", **step.get("headers", {})}
        )
        self._counted = Counter()

    async def send(self, kind, **data):
        await self.response.prepare(self.http)
        payload = json.dumps({"type": kind, **data})
        await self.response.write(f"event: {kind}\ndata: {payload}\n\n".encode())

    async def send_delta(self, kind, *, is_text, **data):
        if is_text and self.request.first_text_at is None:
            self.request.first_text_at = time.monotonic()
            self.api.first_text_times.append(self.request.first_text_at)
        await self.send(kind, **data)
        if "gate" in self.step:
            await self.api.wait_at(self.step["gate"])
        await asyncio.sleep(self.step.get("delay", 0))
        if "breaks" in self.step and self.api.fails(self.step):
            await self._break(self.step["breaks"])

    async def _break(self, how):
        if how == "error":
            kind, data = self.api.error_event(self.step.get("message", ""), self.step.get("code"))
            await self.send(kind, **data)
        elif how == "cut":
            self.http.transport.close()
        raise ConnectionError

    def count(self, usage):
        """Note that `usage` is now on the wire, in place of this reply's earlier counts."""
        total = self.api.reported[self.request.key]
        total.subtract(self._counted)
        total.update(usage)
        self._counted = Counter(usage)


RECORD = web.RequestKey("record", Request)


class FakeModel:
    """A model API on loopback. It refuses every key that contains "bad"."""

    def __init__(self):
        self.url = ""
        self.requests: list[Request] = []
        self.reported: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """For each key, the tokens written to the wire, by the kinds in `USAGE`."""
        self.first_text_times: list[float] = []
        self.waiting: Counter[str] = Counter()
        """How many replies stand at each gate."""
        self._gates = defaultdict(asyncio.Event)
        self._failures = Counter()

    def routes(self):
        raise NotImplementedError

    def error_body(self, status, message, code):
        raise NotImplementedError

    def error_event(self, message, code):
        raise NotImplementedError

    async def start(self, port=0):
        self._loop = asyncio.get_running_loop()
        app = web.Application(client_max_size=2**27, middlewares=[self._admit])
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, shutdown_timeout=0.1, access_log=None, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def stop(self):
        await self._runner.cleanup()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *exc_info):
        await self.stop()

    def open(self, gate):
        """Let every reply through this gate, now and later. Safe from any thread."""
        self._loop.call_soon_threadsafe(lambda: self._gates[gate].set())

    async def wait_at(self, gate):
        self.waiting[gate] += 1
        try:
            await self._gates[gate].wait()
        finally:
            self.waiting[gate] -= 1

    def error(self, status, message, code=None, headers=None):
        body = self.error_body(status, message, code)
        return web.json_response(body, status=status, headers=headers)

    def fails(self, step):
        name = json.dumps(step, sort_keys=True)
        self._failures[name] += 1
        return self._failures[name] <= step.get("times", float("inf"))

    async def play(self, http, step, answer):
        """Fail if `step` says so. Otherwise `answer(reply)` streams, or returns a whole body."""
        if "status" in step and self.fails(step):
            message = step.get("message", f"Scripted failure {step['status']}")
            return self.error(step["status"], message, step.get("code"), step.get("headers"))
        reply = Reply(self, http, step)
        with suppress(ConnectionError):  # An interrupted agent hangs up.
            if body := await answer(reply):
                reply.count(reply.usage)
                return web.json_response(body, headers=step.get("headers"))
        return reply.response

    @web.middleware
    async def _admit(self, http, handler):
        at = time.monotonic()
        headers = {name.lower(): value for name, value in http.headers.items()}
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        http[RECORD] = Request(at, http.path, headers, await _read_body(http), key)
        self.requests.append(http[RECORD])
        if not key or "bad" in key:
            return self.error(401, "The API key is invalid.", "invalid_api_key")
        return await handler(http)


async def _read_body(http):
    if http.content_type == "multipart/form-data":
        form = await http.post()
        return {
            name: value.file.read() if isinstance(value, web.FileField) else value
            for name, value in form.items()
        }
    return await http.json() if http.can_read_body else {}
