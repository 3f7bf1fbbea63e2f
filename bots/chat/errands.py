"""Speaking to a session's chat from an errand or a tool, which run on the session's node."""

from typing import TYPE_CHECKING, Unpack

from bots import outbox, parcels
from bots.models import Bot, Chat
from bots.telegram.address import Address
from bots.telegram.rendering import Part
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from sessions.models import Session

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner as Runner
else:
    Runner = object  # Importing it would load the gateway's libraries into every command.

__all__ = ["Runner", "destination", "locked_chat", "say", "send_file"]


def destination(session: Session) -> tuple[int, Address]:
    """Read afresh, since a group's id can change."""
    row = Session.objects.filter(pk=session.pk).values_list("bot", "address").first()
    if not row or not row[0]:
        raise Refused("This session has no chat.")
    return row[0], Address.parse(row[1])


def locked_chat(session: Session) -> Chat | None:
    """The session's chat, to be changed. Call it first in a transaction.

    A message locks its bot, then chats and sessions in any order. So whoever changes a chat must
    lock the bot before a session, which is why the end of a turn leaves that to an errand.
    """
    lock_row(Bot, session.bot_id or 0)
    try:
        bot_id, address = destination(session)
    except Refused:
        return None
    return Chat.objects.filter(bot=bot_id, **address._asdict()).first()


async def say(runner: Runner, *parts: Part, **options: Unpack[outbox.Options]) -> None:
    await db_patiently(lambda: outbox.say(*destination(runner.session), *parts, **options))


async def send_file(runner: Runner, name: str, data: bytes, caption: str = "") -> None:
    parcel = await parcels.pack(data) if len(data) <= outbox.MAX_UPLOAD else None
    await db_patiently(
        lambda: outbox.send_file(*destination(runner.session), name, data, caption, parcel=parcel)
    )
