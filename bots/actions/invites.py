from access.actions import pairing
from access.audit import Actor
from bots.models import Bot
from botyard.core.errors import Refused


def invite_link(actor: Actor, bot: Bot, role: str = "") -> str:
    """A link that pairs whoever opens it first, within a day."""
    if not bot.username:
        raise Refused(
            f"Telegram has not confirmed {bot}'s token yet; try again once it is running."
        )
    return f"https://t.me/{bot.username}?start={pairing.invite(actor, bot.policy, role)}"
