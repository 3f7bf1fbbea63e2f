"""What a terminal sends and fetches. Only receiving needs its socket."""

import asyncio
import time

from django.http import HttpResponse
from ninja import File, Form, Router, Schema, UploadedFile
from pydantic import Field

from access.models import Right
from bots.api import fields
from bots.api.auth import Call, Token, bot_of
from bots.api.fields import Id, Text
from bots.models import Bot
from bots.telegram.address import Address
from bots.telegram.rendering import Chunk
from bots.terminals import attachments, sending
from botyard.core.concurrency import Backoff
from botyard.core.db import db

SEND_SECONDS = 15

router = Router(tags=["Chats"], auth=Token(Right.TERMINAL))


class Words(Schema):
    chat_id: Id
    text: Text
    markdown: bool = True

    async def chunks(self) -> list[Chunk]:
        return await asyncio.to_thread(sending.chunks_of, self.text, markdown=self.markdown)


class Destination(Schema):
    chat_id: Id
    thread_id: Id = 0


class Reply(Words, Destination):
    reply_to: Id | None = None


class Edit(Words):
    message_id: Id


class Reaction(Schema):
    chat_id: Id
    message_id: Id
    emoji: str = Field(max_length=16)


class Sent(Schema):
    queued: bool = Field(description="It is stored, and Telegram does not have it yet.")
    message_ids: list[int] = []


@router.post("/bots/{path:bot}/reply", response=Sent)
async def reply(request: Call, bot: str, body: Reply) -> Sent:
    found, address = await db(bot_of, request.auth, bot), Address(body.chat_id, body.thread_id)
    keys = await db(sending.reply, found, address, await body.chunks(), body.reply_to)
    return await _outcome(found, keys)


@router.post("/bots/{path:bot}/reply/file", response=Sent)
async def reply_with_a_file(
    request: Call, bot: str, file: File[UploadedFile], to: Form[Destination]
) -> Sent:
    found, address = await db(bot_of, request.auth, bot), Address(to.chat_id, to.thread_id)
    await db(sending.send_file, found, address, *await fields.read(file))
    return Sent(queued=True)


@router.post("/bots/{path:bot}/edit", response=Sent)
async def edit(request: Call, bot: str, body: Edit) -> Sent:
    found = await db(bot_of, request.auth, bot)
    keys = await db(sending.edit, found, body.chat_id, body.message_id, await body.chunks())
    return await _outcome(found, keys)


@router.post("/bots/{path:bot}/react", response=Sent)
async def react(request: Call, bot: str, body: Reaction) -> Sent:
    found = await db(bot_of, request.auth, bot)
    keys = await db(sending.react, found, body.chat_id, body.message_id, body.emoji)
    return await _outcome(found, keys)


@router.get("/bots/{path:bot}/attachment")
async def download(request: Call, bot: str, file_id: str) -> HttpResponse:
    found = await db(bot_of, request.auth, bot)
    return HttpResponse(await attachments.fetch(found, file_id), "application/octet-stream")


async def _outcome(bot: Bot, keys: list[str]) -> Sent:
    deadline, backoff = time.monotonic() + SEND_SECONDS, Backoff(0.005, 0.1)
    while not (ids := await db(sending.outcome, bot, keys)) and time.monotonic() < deadline:
        await backoff.sleep()
    return Sent(queued=not ids, message_ids=list(filter(None, ids)))
