"""Fetches a message's file from Telegram. None is stored for a terminal."""

from django.conf import settings

from bots.models import Bot
from bots.telegram.client import Client
from bots.telegram.errors import TelegramError
from botyard.core.errors import Refused
from botyard.remote.shapes import MAX_FILE


async def fetch(bot: Bot, file_id: str) -> bytes:
    client = Client(bot.token, settings.TELEGRAM_URL, settings.TELEGRAM_PROXY)
    try:
        return await client.download(file_id, MAX_FILE)
    except TelegramError as error:
        raise Refused(f"Telegram did not give the file ({error}); ask for it again.") from None
    finally:
        await client.close()
