"""What polling and keeping a webhook have in common: a loop that knows how its bot is doing."""

import asyncio
import logging
import random
from abc import ABC, abstractmethod
from typing import Any

from bots.models import Bot
from bots.telegram import errors
from bots.telegram.client import POLL_SECONDS, Client
from botyard.core import leases, vitals
from botyard.core.concurrency import Backoff, Bucket, supervise
from botyard.core.db import db_patiently

# Long enough for one poll to hang until its deadline, and for the next to be answered.
SILENT_SECONDS = POLL_SECONDS + 40
WRONG_TOKEN_SECONDS = 3600

logger = logging.getLogger(__name__)
# Telegram limits the tokens that are new to it by our address, so all bots share one pace.
_token_checks = Bucket(10, 20)


class Receiver(ABC):
    def __init__(self, bot: Bot, client: Client, polled: set[int]) -> None:
        """The bot's id is added to `polled` whenever it is known to be receiving."""
        self._bot, self._client, self._polled = bot, client, polled
        self._backoff = Backoff(1, 60)

    async def run(self) -> None:
        with vitals.watch("polls", SILENT_SECONDS) as self._pulse:
            await supervise(self.step)

    async def step(self) -> None:
        leases.holder.check()
        try:
            if not self._bot.username:
                await self._identify()
            await self._receive()
        except errors.TelegramError as error:
            if not isinstance(error, errors.Unreachable):
                # A refusal is about this bot, and shows that the node can reach Telegram.
                self._pulse.beat(error.seconds if isinstance(error, errors.FloodWait) else 0)
            await self._back_off(error)
        else:
            self._pulse.beat()

    @abstractmethod
    async def _receive(self) -> None: ...

    async def _identify(self) -> None:
        """For a token that was stored unchecked, as in an import."""
        while not _token_checks.take():
            await self._rest(_token_checks.delay() + random.random())
        try:
            me = await self._client.call("getMe")
        except errors.FloodWait as error:
            _token_checks.withhold(error.seconds)
            raise
        except errors.Unauthorized as error:
            # Each try of a wrong token counts against that limit.
            await self._report(_explain(error))
            await self._rest(WRONG_TOKEN_SECONDS)
            raise
        await self._save(username=me.get("username", ""))

    async def _rest(self, seconds: float) -> None:
        self._pulse.beat(seconds)
        await asyncio.sleep(seconds)

    async def _save(self, **fields: Any) -> None:
        await db_patiently(lambda: leases.fence(Bot, self._bot.pk, **fields))
        for name, value in fields.items():
            setattr(self._bot, name, value)

    async def _back_off(self, error: errors.TelegramError) -> None:
        if isinstance(error, errors.FloodWait):
            await asyncio.sleep(error.seconds)
            return
        await self._report(_explain(error))
        if isinstance(error, errors.Unreachable):
            await self._backoff.sleep(at_most=10)
        else:
            await self._backoff.sleep()

    async def _report(self, problem: str) -> None:
        if not problem:
            self._polled.add(self._bot.pk)
            self._backoff.reset()
        if problem != self._bot.problem:
            await self._save(problem=problem)
            logger.warning("Bot %s: %s", self._bot, problem or "receiving again")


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
