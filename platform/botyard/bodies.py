"""Limits on request bodies. Django would spool any amount to disk before a view could refuse."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from botyard.remote.shapes import MAX_FILE

# Holds the longest text that the API takes, even with every character escaped.
MAX_JSON = 2_000_000
MAX_API_UPLOAD = MAX_FILE + MAX_JSON
# A little over the admin's largest upload, so that its form can explain its own limit.
MAX_FORM = 30_000_000

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]


def limited(application: Application, limit: int) -> Application:
    """Past the limit the client gets a 413, and the application sees it disconnect."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        declared, received = int(headers.get(b"content-length", 0)), 0
        if b"transfer-encoding" in headers and b"multipart/" in headers.get(b"content-type", b""):
            # Django would take it for an empty form.
            await _refuse(send, 411, "Send a form with a Content-Length.")
            return

        async def counting() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= limit:
                    return message
            await _refuse(send, 413, f"The body is over {limit:,} bytes; send less.")
            return {"type": "http.disconnect"}

        await application(scope, counting, send)

    return guarded


async def _refuse(send: Send, status: int, reason: str) -> None:
    body = json.dumps({"detail": reason}).encode()
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
