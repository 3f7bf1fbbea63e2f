"""Serves /api/ apart from the admin, and loads it only once it is used."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.http import JsonResponse

from botyard.remote.shapes import MAX_FILE

MAX_BODY = 2**20

Scope = Any
Channel = Callable[..., Awaitable[Any]]


class ApiRequest(ASGIRequest):
    urlconf = "bots.api.urls"


class ApiHandler(ASGIHandler):
    request_class = ApiRequest

    async def __call__(self, scope: Scope, receive: Channel, send: Channel) -> None:
        # Django reads a whole body before any view sees it, so sizes are checked here.
        if refusal := _refuse_by_size(scope):
            await self.send_response(refusal, send)
        else:
            # The base class would keep a thread for as long as each request waits.
            await self.handle(scope, receive, send)


def _refuse_by_size(scope: Scope) -> JsonResponse | None:
    headers = dict(scope["headers"])
    limit = MAX_BODY + (MAX_FILE if scope["path"].endswith("/file") else 0)
    if b"transfer-encoding" in headers:
        return JsonResponse({"detail": "Send the body with a Content-Length."}, status=411)
    if int(headers.get(b"content-length", 0)) > limit:
        return JsonResponse(
            {"detail": f"The body is over {limit:,} bytes; send less."}, status=413
        )
    return None


_handler = cache(ApiHandler)


async def http(scope: Scope, receive: Channel, send: Channel) -> None:
    await _handler()(scope, receive, send)


async def terminal(scope: Scope, receive: Channel, send: Channel) -> None:
    from bots.terminals.consumer import TerminalConsumer

    await TerminalConsumer.as_asgi()(scope, receive, send)
