"""One outbox row's way to Telegram, and the record of how it went."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from bots import outbox, parcels
from bots.models import Bot, Outgoing
from bots.telegram import errors
from bots.telegram.address import Address
from bots.telegram.client import Client
from botyard.core import leases
from botyard.core.prepared import Prepared

FILE_FIELDS = {"sendDocument": "document", "sendPhoto": "photo", "sendVoice": "voice"}
NICETIES = ("entities", "reply_parameters", "reply_markup")
EDITABLE = ("text", "entities", "link_preview_options", "reply_markup")

logger = logging.getLogger(__name__)


@Prepared
def _first_pending(bot_id: int, chat_id: int) -> QuerySet[Outgoing]:
    pending = Outgoing.objects.filter(state=Outgoing.State.PENDING, bot=bot_id, chat_id=chat_id)
    return pending.order_by("priority", "pk")[:1]


def next_row(bot_id: int, chat_id: int) -> Outgoing | None:
    return _first_pending.first(bot_id, chat_id)


@transaction.atomic
def record(row: Outgoing) -> Outgoing | None:
    """Store how a row ended, unless it was rewritten meanwhile. Returns the chat's next row."""
    leases.fence(Bot, row.bot_id)
    this = Outgoing.objects.filter(pk=row.pk)
    if not this.filter(version=row.version).update(
        state=row.state, message_id=row.message_id, file=None
    ):
        this.update(message_id=row.message_id)
    elif row.state == Outgoing.State.FAILED and row.file_name:
        outbox.say(
            row.bot_id,
            Address(row.chat_id, row.thread_id),
            f"Telegram refused {row.file_name}. Let the bot send files, or ask for it zipped.\n\n",
            row.params.get("caption", ""),
        )
    return next_row(row.bot_id, row.chat_id)


def let_others_pass(row: Outgoing) -> None:
    """A file may be too much for a link that still carries text."""
    Outgoing.objects.filter(pk=row.pk).update(priority=Outgoing.Priority.PREVIEW)


async def deliver(client: Client, row: Outgoing) -> None:
    """Make the call, plainer each time that Telegram refuses it, and set the row's state."""
    while True:
        leases.holder.check()
        try:
            result = await _call(client, row)
        except errors.Rejected as error:
            if error.says("not modified"):
                break
            if _simplify(row, error):
                continue
            level = logging.WARNING if row.chat_id else logging.DEBUG
            logger.log(level, "Telegram refused %s: %s", row, error)
            row.state = Outgoing.State.FAILED
            return
        except (errors.ChatClosed, errors.ChatMigrated, errors.FloodWait):
            if row.chat_id or "chat_id" not in row.params:
                raise
            # A touch such as a reaction, in the lane that all chats share. It is not worth a wait.
            row.state = Outgoing.State.FAILED
            return
        if isinstance(result, dict):
            row.message_id = result.get("message_id")
        break
    row.state = Outgoing.State.SENT


async def _call(client: Client, row: Outgoing) -> Any:
    if row.message_id:
        edit = {name: row.params[name] for name in EDITABLE if name in row.params}
        target = {"chat_id": row.chat_id, "message_id": row.message_id}
        return await client.call("editMessageText", edit | target)
    params = {"chat_id": row.chat_id or None, "message_thread_id": row.thread_id or None}
    params = {name: value for name, value in (params | row.params).items() if value is not None}
    if row.file is None:
        return await client.call(row.method, params)
    field, name = FILE_FIELDS[row.method], row.file_name or "message.txt"
    return await client.upload(row.method, params, field, name, await parcels.file_of(row))


def _simplify(row: Outgoing, error: errors.Rejected) -> bool:
    """Give up one more nicety, so that the content still arrives. False if none is left."""
    if row.message_id and (error.says("to edit not found") or error.says("can't be edited")):
        row.message_id = None
    elif row.thread_id and (error.says("thread not found") or error.says("topic")):
        row.thread_id = 0
    elif row.method in ("sendPhoto", "sendVoice"):
        row.method = "sendDocument"
    elif not any(row.params.pop(name, None) for name in NICETIES):
        return _send_another_way(row)
    return True


def _send_another_way(row: Outgoing) -> bool:
    """A final text that is refused as an edit goes as a new message, or else as a file."""
    if row.method != "sendMessage" or not row.final:
        return False
    if row.message_id:
        row.message_id = None
    else:
        row.method, row.file, row.params = "sendDocument", row.params["text"].encode(), {}
    return True
