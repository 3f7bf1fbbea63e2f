"""Speaking to a session's chat from an errand or a tool, which run on the session's node."""

from typing import TYPE_CHECKING, Unpack

from bots import outbox
from bots.telegram.address import Address
from bots.telegram.rendering import Part
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions.models import Session

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner as Runner
else:
    Runner = object  # Importing it would load the gateway's libraries into every command.

__all__ = ["Runner", "destination", "say", "send_file"]


def destination(session: Session) -> tuple[int, Address]:
    """Read afresh, since a group's id can change."""
    row = Session.objects.filter(pk=session.pk).values_list("bot", "address").first()
    if not row or not row[0]:
        raise Refused("This session has no chat.")
    return row[0], Address.parse(row[1])


async def say(runner: Runner, *parts: Part, **options: Unpack[outbox.Options]) -> None:
    await db_patiently(lambda: outbox.say(*destination(runner.session), *parts, **options))


async def send_file(runner: Runner, name: str, data: bytes, caption: str = "") -> None:
    await db_patiently(lambda: outbox.send_file(*destination(runner.session), name, data, caption))
