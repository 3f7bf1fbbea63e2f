"""Reading a bot token, and asking Telegram whose it is. Never ask within a transaction."""

import re
from dataclasses import dataclass, field
from typing import Any

from asgiref.sync import async_to_sync
from django.conf import settings

from bots.telegram.errors import TelegramError, Unauthorized
from botyard.core.errors import Refused

_TOKEN = re.compile(r"(\d{1,16}):[\w-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class Identity:
    token: str = field(repr=False)
    telegram_id: int
    username: str = ""
    """Empty until Telegram has been asked."""


def unchecked(token: str) -> Identity:
    if not (match := _TOKEN.fullmatch(token.strip().strip("'\""))):
        raise Refused("That is not a bot token; copy the one from @BotFather, like 123456:ABC-de.")
    return Identity(match[0], int(match[1]))


def check(token: str) -> Identity:
    identity = unchecked(token)
    username = describe(identity.token).get("username", "")
    return Identity(identity.token, identity.telegram_id, username)


def describe(token: str) -> Any:
    """Telegram's own account of the bot."""
    try:
        return ask(token, "getMe", {})
    except Unauthorized:
        raise Refused(
            "Telegram does not accept that token; copy it again from @BotFather."
        ) from None
    except TelegramError as error:
        raise Refused(f"The token could not be checked ({error}); try again.") from None


def ask(token: str, method: str, params: dict[str, Any]) -> Any:
    """One call, on a connection of its own."""
    return async_to_sync(_call)(token, method, params)


async def _call(token: str, method: str, params: dict[str, Any]) -> Any:
    # Imported here to keep the HTTP libraries out of commands that have no use for them.
    from bots.telegram.client import Client

    client = Client(token, settings.TELEGRAM_URL, settings.TELEGRAM_PROXY)
    try:
        return await client.call(method, params)
    finally:
        await client.close()
