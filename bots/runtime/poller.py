"""Receives one bot's updates by long polling."""

import asyncio
import logging
from contextlib import suppress

from bots import inbox
from bots.models import Bot
from bots.telegram import errors
from bots.telegram.client import POLL_SECONDS, Client
from botyard.core import leases
from botyard.core.concurrency import Backoff
from botyard.core.db import db, db_patiently

# A poll that returns at once never meets a rival's, so a conflict is retried with one that waits.
CONFLICT_POLL_SECONDS = 5

logger = logging.getLogger(__name__)


class Poller:
    def __init__(self, bot: Bot, client: Client, polled: set[int]) -> None:
        """The bot's id is added to `polled` after each good poll."""
        self._bot_id, self._name = bot.pk, bot.name
        self._offset, self._problem = bot.offset, bot.problem
        self._username = bot.username
        self._client = client
        self._polled = polled
        self._backoff = Backoff(1, 60)
        self._seconds = 0  # The first poll does not wait, so that health is known at once.

    async def step(self) -> None:
        leases.holder.check()
        try:
            if not self._username:
                await self._identify()
            batch = await self._client.poll(self._offset, self._seconds)
        except errors.TelegramError as error:
            await self._back_off(error)
            return
        if batch:
            # Not the highest id seen: Telegram's numbering can start again lower.
            offset = batch[-1]["update_id"] + 1
            await db_patiently(inbox.receive, self._bot_id, batch, offset)
            self._offset = offset
        self._polled.add(self._bot_id)
        self._backoff.reset()
        self._seconds = POLL_SECONDS
        await self._report("")

    async def _identify(self) -> None:
        """For a bot whose token was stored unchecked, as in an import."""
        self._username = (await self._client.call("getMe")).get("username", "")
        await db_patiently(leases.fence, Bot, self._bot_id, username=self._username)

    async def _back_off(self, error: errors.TelegramError) -> None:
        self._seconds = CONFLICT_POLL_SECONDS if isinstance(error, errors.Conflict) else 0
        if isinstance(error, errors.FloodWait):
            await asyncio.sleep(error.seconds)
            return
        await self._report(_explain(error))
        if isinstance(error, errors.Conflict) and error.webhook:
            with suppress(errors.TelegramError):
                await self._client.call("deleteWebhook")
        if isinstance(error, errors.Unreachable):
            await self._backoff.sleep(at_most=10)
        else:
            await self._backoff.sleep()

    async def _report(self, problem: str) -> None:
        if problem != self._problem:
            await db(leases.fence, Bot, self._bot_id, problem=problem)
            self._problem = problem
            logger.warning("Bot %s: %s", self._name, problem or "receiving again")


def _explain(error: errors.TelegramError) -> str:
    match error:
        case errors.Unauthorized():
            return (
                "Telegram refuses the token (401): it is wrong or was revoked. "
                "Get a new one from @BotFather, and use Replace token in the admin."
            )
        case errors.Conflict(webhook=True):
            return "Conflict (409): another program set a webhook, which is being removed."
        case errors.Conflict():
            return "Conflict (409): another program is polling with this token. Stop that program."
    return f"{error}. Botyard keeps trying; check the network if this lasts."
