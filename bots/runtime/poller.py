"""Receives one bot's updates by long polling."""

from bots import inbox
from bots.runtime.receiver import Receiver
from bots.telegram import errors
from bots.telegram.client import POLL_SECONDS
from botyard.core.db import db, db_patiently

# A poll that returns at once never meets a rival's, so a conflict is retried with one that waits.
CONFLICT_POLL_SECONDS = 5


class Poller(Receiver):
    _seconds = 0  # The first poll does not wait, so that health is known at once.

    async def _receive(self) -> None:
        bot = self._bot
        if bot.hooked:
            await self._client.call("deleteWebhook")
            await self._save(hooked=False)
        if batch := await self._client.poll(bot.offset, self._seconds):
            # Not the highest id seen: Telegram's numbering can start again lower.
            offset = batch[-1]["update_id"] + 1
            await db_patiently(inbox.receive, bot.pk, batch, offset)
            bot.offset = offset
            # Lets the turns that it queued begin, before the next poll competes with them.
            await db(lambda: None)
        self._seconds = POLL_SECONDS
        await self._report("")

    async def _back_off(self, error: errors.TelegramError) -> None:
        self._seconds = 0
        if isinstance(error, errors.Conflict):
            self._seconds, self._bot.hooked = CONFLICT_POLL_SECONDS, error.webhook
        await super()._back_off(error)
