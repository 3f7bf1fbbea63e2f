"""Where Telegram posts the updates of bots that receive by webhook. Any web node may take one.

It is a bare ASGI app because Django reads a whole request before a view can refuse it.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestAborted
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from bots import inbox
from bots.models import Bot
from botyard.core.db import db
from botyard.core.outages import OUTAGES

ROUTE = r"^telegram/(?P<telegram_id>[0-9]{1,16})\Z"
SECRET_HEADER = b"x-telegram-bot-api-secret-token"
READ_SECONDS = 10

Event = dict[str, Any]

logger = logging.getLogger(__name__)


class Declined(Exception):
    """Telegram keeps the update, and tries again."""

    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


def secret_of(bot: Bot) -> str:
    """Made from the token, so every node knows it, and a new token retires it."""
    return salted_hmac(__name__, "", secret=bot.token, algorithm="sha256").hexdigest()


async def application(
    scope: Event, receive: Callable[[], Awaitable[Event]], send: Callable[[Event], Awaitable[None]]
) -> None:
    status, headers = HTTPStatus.OK, dict(scope["headers"])
    try:
        if scope["method"] != "POST":
            raise Declined(HTTPStatus.METHOD_NOT_ALLOWED)
        telegram_id = int(scope["url_route"]["kwargs"]["telegram_id"])
        bot_id = await db(_authenticate, telegram_id, headers.get(SECRET_HEADER, b""))
        await db(_store, bot_id, _parse(await _read(receive)))
    except RequestAborted:
        return
    except Declined as declined:
        status = declined.status
    except TimeoutError:
        status = HTTPStatus.REQUEST_TIMEOUT
    except OUTAGES as error:
        logger.warning("An update could not be stored, and Telegram will repeat it: %s", error)
        status = HTTPStatus.SERVICE_UNAVAILABLE
    # Closing spares the server the rest of a body that was refused.
    closing = [] if status == HTTPStatus.OK else [(b"connection", b"close")]
    await send({"type": "http.response.start", "status": status.value, "headers": closing})
    await send({"type": "http.response.body"})


def _authenticate(telegram_id: int, secret: bytes) -> int:
    bot = Bot.objects.only("token").filter(telegram_id=telegram_id).first()
    if not (bot and constant_time_compare(secret, secret_of(bot))):
        raise Declined(HTTPStatus.FORBIDDEN)
    return bot.pk


async def _read(receive: Callable[[], Awaitable[Event]]) -> bytearray:
    body = bytearray()
    async with asyncio.timeout(READ_SECONDS):
        while True:
            event = await receive()
            if event["type"] == "http.disconnect":
                raise RequestAborted
            body += event.get("body", b"")
            if not event.get("more_body"):
                return body


def _parse(body: bytearray) -> inbox.Raw:
    try:
        update = json.loads(body)
    except (ValueError, RecursionError):
        update = None
    if not (isinstance(update, dict) and isinstance(update.get("update_id"), int)):
        raise Declined(HTTPStatus.BAD_REQUEST)
    return update


@transaction.atomic
def _store(bot_id: int, update: inbox.Raw) -> None:
    receiving = Bot.objects.filter(pk=bot_id, webhook=True).exclude(mode=Bot.Mode.PAUSED)
    # The update also locks the row, which keeps a bot's updates from overlapping.
    if not receiving.update(polled_at=timezone.now()):
        raise Declined(HTTPStatus.SERVICE_UNAVAILABLE)
    inbox.accept(inbox.load(bot_id), [update])
