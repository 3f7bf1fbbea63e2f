"""Writing to a bot's chats from a terminal. It takes no claim, but reaches only allowed chats.

Each function returns the key of the outbox rows that it wrote, for `outcome`.
"""

from uuid import uuid4

from django.db import transaction

from access.actions import allowlist
from bots import outbox
from bots.models import Bot, Outgoing
from bots.telegram.address import Address
from bots.telegram.rendering import Chunk, compose, render
from botyard.core.errors import Refused
from botyard.core.text import storable

PREFIX = "terminal:"


def chunks_of(text: str, *, markdown: bool) -> list[Chunk]:
    if not (chunks := (render if markdown else compose)(storable(text))):
        raise Refused("The text is empty; give something to send.")
    return list(chunks)


@transaction.atomic
def reply(bot: Bot, address: Address, chunks: list[Chunk], reply_to: int | None) -> str:
    key = _begin(bot, address.chat_id)
    for number, chunk in enumerate(chunks):
        quoted = None if number else reply_to
        outbox.send(bot.pk, address, [chunk], key=f"{key}:{number}", reply_to=quoted)
    return key


@transaction.atomic
def send_file(bot: Bot, address: Address, name: str, data: bytes) -> None:
    _begin(bot, address.chat_id)
    outbox.send_file(bot.pk, address, name, data)


@transaction.atomic
def react(bot: Bot, chat_id: int, message_id: int, emoji: str) -> str:
    key = _begin(bot, chat_id)
    params = {"message_id": message_id, "reaction": [{"type": "emoji", "emoji": storable(emoji)}]}
    outbox.call(bot.pk, "setMessageReaction", params, Address(chat_id), key=key)
    return key


@transaction.atomic
def edit(bot: Bot, chat_id: int, message_id: int, chunks: list[Chunk]) -> str:
    """Only what a terminal sent: it must not be able to reword an approval."""
    _begin(bot, chat_id)
    ours = bot.outbox.filter(key__startswith=PREFIX, chat_id=chat_id, message_id=message_id)
    if not (row := ours.first()):
        raise Refused(f"Message {message_id} was not sent with `reply`; send a new one instead.")
    outbox.send(bot.pk, Address(chat_id, row.thread_id), chunks, key=row.key)
    return row.key


def outcome(bot: Bot, key: str) -> list[int | None]:
    """Telegram's message id for each row, or nothing while any is still to be sent."""
    rows = list(bot.outbox.filter(key__startswith=key).only("state", "message_id").order_by("pk"))
    states = {row.state for row in rows}
    if Outgoing.State.FAILED in states:
        raise Refused("Telegram refused that; check the message id and, in a reaction, the emoji.")
    return [row.message_id for row in rows] if states == {Outgoing.State.SENT} else []


def _begin(bot: Bot, chat_id: int) -> str:
    if bot.mode == Bot.Mode.LOCKED:
        raise Refused(f"{bot} is locked; unlock it in the admin.")
    if chat_id not in allowlist.chat_ids(bot.policy):
        raise Refused(f"Chat {chat_id} is not allowed for {bot}; pair with it or allow it first.")
    return f"{PREFIX}{uuid4().hex}"
