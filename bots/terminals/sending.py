"""Writing to a bot's chats from a terminal. It takes no claim, but reaches only allowed chats.

Each function returns the keys of the outbox rows that it wrote, for `outcome`.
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
def reply(bot: Bot, address: Address, chunks: list[Chunk], reply_to: int | None) -> list[str]:
    _check(bot, address.chat_id)
    return _send(bot, address, chunks, _new_key(), reply_to)


@transaction.atomic
def send_file(bot: Bot, address: Address, name: str, data: bytes) -> None:
    _check(bot, address.chat_id)
    outbox.send_file(bot.pk, address, name, data)


@transaction.atomic
def react(bot: Bot, chat_id: int, message_id: int, emoji: str) -> list[str]:
    _check(bot, chat_id)
    params = {"message_id": message_id, "reaction": [{"type": "emoji", "emoji": storable(emoji)}]}
    outbox.call(bot.pk, "setMessageReaction", params, Address(chat_id), key=(key := _new_key()))
    return [key]


@transaction.atomic
def edit(bot: Bot, chat_id: int, message_id: int, chunks: list[Chunk]) -> list[str]:
    """Only what a terminal sent: it must not be able to reword an approval."""
    _check(bot, chat_id)
    ours = bot.outbox.filter(key__startswith=PREFIX, chat_id=chat_id, message_id=message_id)
    if not (row := ours.last()):
        raise Refused(f"Message {message_id} was not sent with `reply`; send a new one instead.")
    return _send(bot, Address(chat_id, row.thread_id), chunks, row.key, None)


def outcome(bot: Bot, keys: list[str]) -> list[int | None]:
    """Telegram's message id for each row, or nothing while any is still to be sent."""
    found = bot.outbox.filter(key__in=keys).only("bot", "state", "message_id")
    rows = sorted(found, key=lambda row: row.pk)
    states = {row.state for row in rows}
    if Outgoing.State.FAILED in states:
        raise Refused("Telegram refused that; check the message id and, in a reaction, the emoji.")
    return [row.message_id for row in rows] if states == {Outgoing.State.SENT} else []


def _send(
    bot: Bot, address: Address, chunks: list[Chunk], first_key: str, reply_to: int | None
) -> list[str]:
    """Each message has a key of its own, so that each can be edited."""
    keys = [first_key, *(_new_key() for _ in chunks[1:])]
    for key, chunk in zip(keys, chunks, strict=True):
        quoted = reply_to if key == first_key else None
        outbox.send(bot.pk, address, [chunk], key=key, reply_to=quoted)
    return keys


def _check(bot: Bot, chat_id: int) -> None:
    if bot.mode == Bot.Mode.LOCKED:
        raise Refused(f"{bot} is locked; unlock it in the admin.")
    if chat_id not in allowlist.chat_ids(bot.policy):
        raise Refused(f"Chat {chat_id} is not allowed for {bot}; pair with it or allow it first.")


def _new_key() -> str:
    return f"{PREFIX}{uuid4().hex}"
