"""Serves /api/ apart from the admin, and loads it only once it is used."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from django.core.handlers.asgi import ASGIHandler, ASGIRequest

Scope = Any
Channel = Callable[..., Awaitable[Any]]


class ApiRequest(ASGIRequest):
    urlconf = "bots.api.urls"


class ApiHandler(ASGIHandler):
    request_class = ApiRequest


_handler = cache(ApiHandler)


async def http(scope: Scope, receive: Channel, send: Channel) -> None:
    # Calling the handler itself would keep a thread for as long as each request waits.
    await _handler().handle(scope, receive, send)


async def terminal(scope: Scope, receive: Channel, send: Channel) -> None:
    from bots.terminals.consumer import TerminalConsumer

    await TerminalConsumer.as_asgi()(scope, receive, send)
