from functools import partial

from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from pydantic import Field

from access.models import Right
from bots import scripts, watch
from bots.api import fields
from bots.api.auth import Call, Token, actor_of, bot_of, wait_for
from bots.api.fields import Id, Text, Wait
from botyard.core.db import db
from botyard.remote.shapes import Asked, Note, Notified

router = Router(tags=["Scripts"])


class Notification(Schema):
    text: Text = ""


class Waiting(Schema):
    wait: Wait = 0


class Unread(Waiting):
    bot: str = ""
    after: Id = Field(0, description="Only notes with a higher id.")


class Question(Waiting):
    text: Text
    new: bool = Field(False, description="Start a new session, in place of the scripts' last.")


class Read(Schema):
    ids: list[Id] = Field(max_length=1000)


@router.post("/bots/{path:bot}/notify", auth=Token(Right.NOTIFY), response=Notified)
async def notify(request: Call, bot: str, body: Notification) -> Notified:
    """Send text to the bot's owners."""
    found = await db(bot_of, request.auth, bot)
    return await db(scripts.notify, actor_of(request), found, body.text)


@router.post("/bots/{path:bot}/notify/file", auth=Token(Right.NOTIFY), response=Notified)
async def notify_with_a_file(
    request: Call, bot: str, file: File[UploadedFile], form: Form[Notification]
) -> Notified:
    found = await db(bot_of, request.auth, bot)
    return await db(scripts.notify, actor_of(request), found, form.text, await fields.read(file))


@router.post("/bots/{path:bot}/ask", auth=Token(Right.ASK), response=Asked)
async def ask(request: Call, bot: str, body: Question) -> Asked:
    """Start a turn. Until it has `ended`, follow it at /turns/{turn}."""
    found = await db(bot_of, request.auth, bot)
    asked = await db(scripts.ask, actor_of(request), found, body.text, new=body.new)
    return await _progress(request, asked["turn"], body.wait)


@router.get("/turns/{turn}", auth=Token(Right.ASK), response=Asked)
async def follow_a_turn(request: Call, turn: int, query: Query[Waiting]) -> Asked:
    return await _progress(request, turn, query.wait)


async def _progress(request: Call, turn: int, wait: float) -> Asked:
    look = partial(scripts.progress, request.auth.tenant.bots.all(), turn)
    await wait_for(request, lambda: look()["ended"], wait, watch.turn(turn))
    return await db(look)


@router.get("/inbox", auth=Token(Right.INBOX), response=list[Note])
async def inbox(request: Call, query: Query[Unread]) -> list[Note]:
    """The oldest 100 notes sent with /harness. They stay until they are cleared."""
    bots = request.auth.tenant.bots.all()
    if query.bot:
        bots = bots.filter(pk=(await db(bot_of, request.auth, query.bot)).pk)
    look = partial(scripts.notes, bots, query.after)
    return await wait_for(request, look, query.wait, watch.NOTES)


@router.post("/inbox/clear", auth=Token(Right.INBOX), response={204: None})
async def clear_notes(request: Call, body: Read) -> Status[None]:
    await db(scripts.clear_notes, request.auth.tenant.bots.all(), body.ids)
    return Status(204, None)
