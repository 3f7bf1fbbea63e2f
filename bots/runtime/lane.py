"""Sends to one chat, in order and at a pace that Telegram allows."""

import asyncio
import time
import zlib
from dataclasses import dataclass
from typing import Any

from bots.chat import membership
from bots.models import Outgoing
from bots.runtime import delivery
from bots.telegram import errors
from bots.telegram.address import Address
from bots.telegram.client import Client
from bots.telegram.rendering import preview
from botyard.core import leases
from botyard.core.concurrency import Backoff, Bucket, Wakeup
from botyard.core.db import db_patiently

# By then its buckets have refilled, so there is nothing to remember.
IDLE_SECONDS = 60
# An answer waits behind a draft that is in flight, so a draft gets little time.
DRAFT_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Draft:
    key: str
    text: str
    """With none, the chat only shows that the bot is typing."""


class Lane:
    def __init__(self, bot_id: int, chat_id: int, client: Client, overall: Bucket) -> None:
        self._bot_id, self._chat_id = bot_id, chat_id
        self._client = client
        self._overall = overall
        private = Address(chat_id).private
        self._pace = Bucket(20, 1) if private else Bucket(15, 1 / 3) if chat_id else Bucket(30, 30)
        # A group takes 20 calls a minute, and previews must leave some for the answer.
        self._edit_gap = 1 if private else 4
        self._draft_pace = Bucket(15, 1.2)
        self._backoff = Backoff(0.5, 10)
        self._wakeup = Wakeup()
        self._drafts: dict[int, Draft] = {}
        self._row: Outgoing | None = None
        self._stale = self._reading = False
        self._next_edit_at = 0.0
        self.in_flight = False
        """Whether a message may have reached Telegram without that being recorded yet."""

    @property
    def sending(self) -> bool:
        return self._stale or self._reading or self._row is not None

    def wake(self) -> None:
        self._stale = True
        self._wakeup.set()

    def draft(self, thread_id: int, draft: Draft) -> None:
        self._drafts[thread_id] = draft
        self._wakeup.set()

    async def run(self) -> None:
        """Returns once there has been nothing to do for a while."""
        while True:
            if self._stale:
                self._stale, self._reading = False, True
                self._row = await db_patiently(delivery.next_row, self._bot_id, self._chat_id)
                self._reading = False
            pause = self._pause(self._row) if self._row else IDLE_SECONDS
            if self._row and not pause:
                await self._send(self._row)
            elif self._drafts:
                await self._show(*self._drafts.popitem())
            elif not await self._wakeup.wait(pause) and not self._row:
                return

    def _pause(self, row: Outgoing) -> float:
        if row.priority == Outgoing.Priority.URGENT:
            return 0
        if row.priority == Outgoing.Priority.PREVIEW:
            return max(self._pace.delay(), self._next_edit_at - time.monotonic())
        return self._pace.delay()

    async def _send(self, row: Outgoing) -> None:
        self._pace.take()
        await self._overall.wait()
        # A message ends a draft, and a draft sent after it would linger as a ghost.
        self._drafts.pop(row.thread_id, None)
        self.in_flight = True
        try:
            await delivery.deliver(self._client, row)
        except errors.TelegramError as error:
            self.in_flight = False
            await self._recover(row, error)
            self._stale = True
            return
        self._backoff.reset()
        if not row.final:
            self._next_edit_at = max(self._next_edit_at, time.monotonic() + self._edit_gap)
        self._row = await db_patiently(delivery.record, row)
        self.in_flight = False

    async def _recover(self, row: Outgoing, error: errors.TelegramError) -> None:
        match error:
            case errors.FloodWait() if row.priority == Outgoing.Priority.PREVIEW:
                # Edits have limits of their own, so an answer may still get through.
                self._next_edit_at = time.monotonic() + error.seconds
            case errors.FloodWait():
                await asyncio.sleep(error.seconds)
            case errors.ChatMigrated():
                await db_patiently(membership.migrate, self._bot_id, self._chat_id, error.chat_id)
            case errors.ChatClosed():
                await db_patiently(membership.close, self._bot_id, self._chat_id, str(error))
            case errors.Unreachable() if row.file_name:
                await db_patiently(delivery.let_others_pass, row)
                await self._backoff.sleep()
            case _:
                await self._backoff.sleep()

    async def _show(self, thread_id: int, draft: Draft) -> None:
        leases.holder.check()
        if not self._draft_pace.take():
            return
        params: dict[str, Any] = {"chat_id": self._chat_id, "message_thread_id": thread_id or None}
        if chunk := preview(draft.text):
            method = "sendMessageDraft"
            params |= {"draft_id": zlib.crc32(draft.key.encode()) >> 1 | 1, **chunk.params()}
            params["can_stop"] = True
        else:
            method, params["action"] = "sendChatAction", "typing"
        try:
            async with asyncio.timeout(DRAFT_SECONDS):
                await self._client.call(method, params)
        except errors.FloodWait as error:
            self._draft_pace.withhold(error.seconds)
        except (errors.TelegramError, TimeoutError):
            pass
