"""The HTTP side of the fake."""

import asyncio
import contextlib
import itertools
import json
import threading
import time
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from tests.doubles.telegram import delivery, schema
from tests.doubles.telegram.bot import FakeBot, new_token
from tests.doubles.telegram.calls import (
    Call,
    Dropped,
    File,
    Garbage,
    Malformed,
    Refusal,
    UnknownMethod,
)
from tests.doubles.telegram.methods import METHODS

# In a form, every other field is JSON.
PLAIN_FIELDS = {"text", "caption", "name", "title", "file_id", "callback_query_id", "secret_token"}


class FakeTelegram:
    def __init__(self):
        self.bots = {}
        self._ids = itertools.count(7_000_000_001)
        self._posters = {}

    def add_bot(self, username=None, token=None, **me):
        bot_id = int(token.partition(":")[0]) if token else next(self._ids)
        username = username or f"test{bot_id % 100_000}_bot"
        me = {"id": bot_id, "is_bot": True, "first_name": "Test", "username": username, **me}
        self.bots[bot_id] = FakeBot(self, token or new_token(bot_id), me)
        return self.bots[bot_id]

    @property
    def violations(self):
        return [call for bot in list(self.bots.values()) for call in bot.violations]

    async def start(self, port=0):
        schema.spec()  # loaded now, so that it does not slow the first call
        app = web.Application(client_max_size=60 << 20)
        app.router.add_route("*", "/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/files/{file_id}", self._serve)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30))
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def stop(self):
        for task in self._posters.values():
            task.cancel()
        await asyncio.gather(*self._posters.values(), return_exceptions=True)
        await self._session.close()
        await self._runner.cleanup()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return asyncio.run_coroutine_threadsafe(self.start(), self._loop).result()

    def __exit__(self, *exc):
        asyncio.run_coroutine_threadsafe(self.stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start_posting(self, bot):
        if bot not in self._posters:
            self._posters[bot] = asyncio.create_task(delivery.post_updates(bot, self._session))

    async def _serve(self, request):
        route = dict(request.match_info)
        token, method = route.pop("token"), route.pop("method", "download")
        prefix = token.partition(":")[0]
        if not (bot := self.bots.get(int(prefix) if prefix.isdecimal() else None)):
            return _refused(Refusal(401, "Unauthorized"))
        params = route or await _params(request)
        call = Call(time.monotonic(), method, params)
        with bot.changing():
            bot.calls.append(call)
        try:
            if bot.revoked or token != bot.token:
                raise Refusal(401, "Unauthorized")
            await _run(bot, call)
        except Refusal as refusal:
            _record(bot, call, refusal.status, refusal)
            return _refused(refusal)
        except Garbage as garbage:
            _record(bot, call, garbage.status, "garbage")
            return web.Response(status=garbage.status, text=garbage.body)
        except Dropped:
            _record(bot, call, 0, "dropped")
            request.transport.abort()
            return web.Response()
        if method == "download":
            return web.Response(body=call.result)
        return web.json_response({"ok": True, "result": call.result})


async def _run(bot, call):
    await _apply_rules(bot, call, delivered=False)
    if call.method == "getUpdates":
        schema.check(call.method, call.params)
        call.result = await delivery.get_updates(bot, call.params)
    with bot.changing():
        if call.method != "getUpdates":
            call.result = _perform(bot, call.method, call.params)
        call.status = 200
    await _apply_rules(bot, call, delivered=True)


def _perform(bot, method, params):
    if method == "download":
        if params["file_id"] not in bot.files:
            raise Refusal(404, "Not Found")
        return bot.files[params["file_id"]][0].data
    if method not in METHODS:
        raise UnknownMethod
    schema.check(method, params)
    try:
        return METHODS[method](bot, params)
    except (KeyError, TypeError, AttributeError) as error:
        raise Malformed(f"a parameter is missing or mistyped: {error!r}") from error


async def _apply_rules(bot, call, delivered):
    for rule in list(bot.rules):
        if rule.take(call, delivered):
            await rule.apply(call)


def _record(bot, call, status, error):
    with bot.changing():
        call.status, call.error = status, str(error)
        if isinstance(error, Malformed | UnknownMethod):
            bot.violations.append(call)


def _refused(refusal):
    return web.json_response(refusal.body, status=refusal.status)


async def _params(request):
    if request.content_type == "application/json":
        return await request.json()
    params = {**request.query, **await request.post()}
    for name, value in params.items():
        if isinstance(value, web.FileField):
            with value.file:
                params[name] = File(unquote(value.filename), value.file.read())
        elif name not in PLAIN_FIELDS:
            with contextlib.suppress(ValueError):
                params[name] = json.loads(value)
    return params
