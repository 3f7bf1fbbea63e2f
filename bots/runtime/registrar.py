"""Keeps one bot's webhook registered, and asks Telegram how its deliveries are going."""

import asyncio
import time
from typing import Any

from bots import webhook
from bots.actions.receiving import NO_ADDRESS, webhooks_possible
from bots.runtime.receiver import Receiver
from bots.telegram.client import ALLOWED_UPDATES
from botyard.core import leases
from botyard.core.text import one_line, storable

CHECK_SECONDS = 30
# A wrong address should show while whoever chose it is still looking.
FIRST_CHECK_SECONDS = 2
# Telegram remembers its last error long after deliveries have recovered.
RECENT_SECONDS = 300
TAKEN = "Another program changed the webhook, which is being set again. Stop that program."


class Registrar(Receiver):
    _registered = False

    async def _receive(self) -> None:
        if not webhooks_possible():
            await self._report(NO_ADDRESS)
        elif not self._registered:
            await self._register()
            await asyncio.sleep(FIRST_CHECK_SECONDS)
            return
        else:
            info = await self._client.call("getWebhookInfo")
            self._registered = info.get("url") == self._bot.webhook_url
            await self._report(_trouble(info) if self._registered else TAKEN)
        await asyncio.sleep(CHECK_SECONDS if self._registered else FIRST_CHECK_SECONDS)

    async def _register(self) -> None:
        # The offset would be stale by the time that the bot polls again.
        await self._save(hooked=True, offset=None)
        leases.holder.check()
        params = {
            "url": self._bot.webhook_url,
            "secret_token": webhook.secret_of(self._bot),
            "allowed_updates": ALLOWED_UPDATES,
            # Over several connections, a chat's messages could arrive out of order.
            "max_connections": 1,
        }
        await self._client.call("setWebhook", params)
        self._registered = True


def _trouble(info: dict[str, Any]) -> str:
    recent = time.time() - info.get("last_error_date", 0) < RECENT_SECONDS
    if not (recent and info.get("pending_update_count")):
        return ""
    cause = one_line(storable(info.get("last_error_message", "")), 200)
    return (
        f"Telegram cannot deliver to the webhook ({cause}), and keeps the messages for a day. "
        "Check BOTYARD_PUBLIC_URL and the proxy in front of it, or switch to polling."
    )
