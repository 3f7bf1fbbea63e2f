"""A limit on request bodies. Django would spool any amount to disk before a view could refuse."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]


def limited(application: Application, limit: int) -> Application:
    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        declared, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0

        async def counting() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= limit:
                    return message
            await _refuse(send, limit)
            return {"type": "http.disconnect"}

        await application(scope, counting, send)

    return guarded


async def _refuse(send: Send, limit: int) -> None:
    body = json.dumps({"error": f"The body is over {limit:,} bytes; send less."}).encode()
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": body})
