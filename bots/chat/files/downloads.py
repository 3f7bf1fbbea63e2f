"""Fetches a message's files from Telegram, for the turn that is holding its place."""

import asyncio
import mimetypes

from django.db import transaction

from bots.chat import conversation, intake, routing
from bots.models import Bot, Download, Incoming, VoiceJob
from bots.telegram import errors, updates
from bots.telegram.client import Client
from bots.telegram.updates import File, Message
from bots.voice import hints as voice_hints
from botyard.core import leases
from botyard.core.concurrency import Backoff, Tasks
from botyard.core.db import db_patiently
from botyard.core.doorbell import doorbell
from sessions.actions import turns
from sessions.models import Attachment, Turn

AT_ONCE = 4
ATTEMPTS = 4


class Downloader:
    def __init__(self, bot_id: int, client: Client, tasks: Tasks) -> None:
        self._bot_id, self._client, self._tasks = bot_id, client, tasks
        self._active: set[int] = set()
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def look(self) -> None:
        waiting = Download.objects.filter(bot=self._bot_id).select_related("incoming")
        for download in await db_patiently(lambda: list(waiting.order_by("pk"))):
            if download.pk not in self._active:
                self._active.add(download.pk)
                self._tasks.spawn(self._run(download))

    async def _run(self, download: Download) -> None:
        try:
            async with self._slots:
                files = intake.files_of(message_of(download.incoming))
                try:
                    fetched = [(file, await self._fetch(file)) for file in files]
                except errors.TelegramError as error:
                    reason = f"The file could not be fetched from Telegram ({error})."
                    await db_patiently(_fail, download, reason)
                else:
                    await db_patiently(_store, download, fetched)
        finally:
            self._active.discard(download.pk)

    async def _fetch(self, file: File) -> bytes:
        backoff = Backoff(1, 10)
        for _ in range(ATTEMPTS - 1):
            try:
                return await self._client.download(file.file_id, intake.MAX_DOWNLOAD)
            except errors.FloodWait as error:
                await asyncio.sleep(error.seconds)
            except errors.Unreachable:
                await backoff.sleep()
        return await self._client.download(file.file_id, intake.MAX_DOWNLOAD)


def message_of(row: Incoming) -> Message:
    message = updates.parse(row.payload)
    assert isinstance(message, Message)
    return message


def give_up(turn: Turn, row: Incoming, reason: str) -> None:
    """Let the turns behind this one go on, and keep its message for another try."""
    chat = conversation.chat_of(turn.session)
    if turns.drop(turn.session, Turn.objects.filter(pk=turn.pk)) and chat:
        routing.hold(row, chat.address, reason, "Try again")


def _take(download: Download) -> Turn | None:
    leases.fence(Bot, download.bot_id)
    if not Download.objects.filter(pk=download.pk).delete()[0]:
        return None
    return Turn.objects.filter(pk=download.turn_id, state=Turn.State.PREPARING).first()


@transaction.atomic
def _fail(download: Download, reason: str) -> None:
    if turn := _take(download):
        give_up(turn, download.incoming, reason)


@transaction.atomic
def _store(download: Download, fetched: list[tuple[File, bytes]]) -> None:
    if not (turn := _take(download)):
        return
    Attachment.objects.bulk_create(
        _attachment(turn, file, data) for file, data in fetched if file.kind not in intake.SPOKEN
    )
    if fetched[0][0].kind in intake.SPOKEN and (chat := conversation.chat_of(turn.session)):
        VoiceJob.objects.create(
            chat=chat, turn=turn, incoming=download.incoming, audio=fetched[0][1]
        )
        doorbell.ring(voice_hints.UNOWNED)
    else:
        turns.prepared(turn)


def _attachment(turn: Turn, file: File, data: bytes) -> Attachment:
    media_type = file.mime or ("image/jpeg" if file.kind == "photo" else "")
    name = file.name or file.kind + (mimetypes.guess_extension(media_type) or "")
    return Attachment(turn=turn, name=name[-255:], media_type=media_type[:255], data=data)
