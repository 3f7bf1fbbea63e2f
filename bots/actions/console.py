from django.db import transaction

from access.actions import allowlist
from access.audit import Actor
from access.models import Policy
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
        if not _answered(bot.policy, Address.parse(session.address)):
            raise Refused(
                f"This session's chat may no longer reach {bot}; "
                "use Try in the browser on its workspace instead."
            )
    return console.write(actor, session, text)


def _answered(policy: Policy, address: Address) -> bool:
    if address.private:
        return allowlist.admitted(policy, address.chat_id) is not None
    enabled = policy.groups.filter(chat_id=address.chat_id, enabled=True)
    return policy.dm_mode != Policy.Mode.DISABLED and enabled.exists()
