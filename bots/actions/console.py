from django.db import transaction

from access.actions import allowlist
from access.audit import Actor
from bots.models import Bot
from bots.telegram.address import Address
from botyard.core.errors import Refused
from sessions.actions import console
from sessions.models import Session, Turn


@transaction.atomic
def write(actor: Actor, session: Session, text: str) -> Turn:
    """Write into a session, unless its bot is locked or its chat may no longer be answered."""
    if bot := session.bot:
        if bot.mode == Bot.Mode.LOCKED:
            raise Refused(f"{bot} is locked; unlock it on its page first.")
        if Address.parse(session.address).chat_id not in allowlist.chat_ids(bot.policy):
            raise Refused(
                f"This session's chat may no longer reach {bot}; "
                "use Try in the browser on its workspace instead."
            )
    return console.write(actor, session, text)
