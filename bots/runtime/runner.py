"""One bot on the node that holds it: receiving, sending and greeting strangers."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction

from bots import outbox
from bots.chat import strangers
from bots.chat.files.downloads import Downloader
from bots.chat.live import answers
from bots.models import Bot
from bots.runtime.lane import Draft, Lane
from bots.runtime.poller import Poller
from bots.runtime.registrar import Registrar
from bots.telegram.address import Address
from bots.telegram.client import Client
from bots.telegram.rendering import preview
from botyard.core.concurrency import Bucket, Tasks
from botyard.core.db import db, db_patiently

# A message cut off on its way may have arrived, and the bot's next node would send it again.
IN_FLIGHT_SECONDS = 3


class BotRunner:
    def __init__(self, bot: Bot, polled: set[int]) -> None:
        self.bot_id, self.revision = bot.pk, bot.revision
        self.client = Client(bot.token, settings.TELEGRAM_URL, settings.TELEGRAM_PROXY)
        self.tasks = Tasks()
        self._downloader = Downloader(bot.pk, self.client, self.tasks)
        self._policy_id = bot.policy_id
        self._lanes: dict[int, Lane] = {}
        self._overall = Bucket(30, 30)
        self._greetings = Bucket(10, 1)
        self._greeter: asyncio.Task[None] | None = None
        receiver = (Registrar if bot.webhook else Poller)(bot, self.client, polled)
        self._receiver = self.tasks.spawn(receiver.run())

    @property
    def sending(self) -> bool:
        return any(lane.sending for lane in self._lanes.values())

    @property
    def failed(self) -> bool:
        return self._receiver.done() and not self._receiver.cancelled()

    def stop_receiving(self) -> None:
        self._receiver.cancel()

    async def close_between_sends(self) -> None:
        self.stop_receiving()
        deadline = time.monotonic() + IN_FLIGHT_SECONDS
        while time.monotonic() < deadline and any(lane.in_flight for lane in self._lanes.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await self.close()

    async def close(self) -> None:
        await self.tasks.close()
        await self.client.close()

    def send(self, chat_id: int) -> None:
        self._lane(chat_id).wake()

    def download(self) -> None:
        self.tasks.spawn(self._downloader.look())

    def greet(self) -> None:
        if not self._greeter or self._greeter.done():
            self._greeter = self.tasks.spawn(self._greet_strangers())

    def preview(self, address: str, extras: Mapping[str, Any], key: str, text: str) -> None:
        to = Address.parse(address)
        if to.private or not text:
            self._lane(to.chat_id).draft(to.thread_id, Draft(key, text))
        elif chunk := preview(text):
            options = answers.text_options(to, key, extras)
            options["preview"] = True
            send = transaction.atomic(outbox.send)
            self.tasks.spawn(db(send, self.bot_id, to, [chunk], **options))

    def _lane(self, chat_id: int) -> Lane:
        if chat_id not in self._lanes:
            self._lanes[chat_id] = Lane(self.bot_id, chat_id, self.client, self._overall)
            self.tasks.spawn(self._run_lane(chat_id))
        return self._lanes[chat_id]

    async def _run_lane(self, chat_id: int) -> None:
        try:
            await self._lanes[chat_id].run()
        finally:
            del self._lanes[chat_id]

    async def _greet_strangers(self) -> None:
        while True:
            await asyncio.sleep(self._greetings.delay())
            if not await db_patiently(strangers.tell_next, self.bot_id, self._policy_id):
                return
            self._greetings.take()
