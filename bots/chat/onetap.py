"""The manager bot's side of a one-tap link. Whoever opens one need not be on its allowlist."""

import re

from access.models import Policy
from bots import outbox
from bots.actions import onetap
from bots.models import Bot
from bots.telegram.address import Address
from bots.telegram.updates import Message

_OPENING = f"/start {onetap.PREFIX}"


def take(bot: Bot, message: Message) -> bool:
    """Whether the message opened an order's link. If not, it is an ordinary one."""
    if not (message.text.startswith(_OPENING) and message.private and message.sender):
        return False
    if bot.policy.dm_mode == Policy.Mode.DISABLED or bot.mode == Bot.Mode.LOCKED:
        return False
    secret = message.text.removeprefix(_OPENING).strip()
    if not (order := onetap.take_up(bot, secret, message.sender.id)):
        return False
    username = re.sub(r"\W", "_", order.name, flags=re.ASCII)[:28]
    outbox.say(
        bot.pk,
        Address(message.chat_id),
        f"The next bot that you make through me goes to {order.tenant}, as {order.ordered_by} "
        "asked. They will be able to read its messages. If that is what you want, open this:\n"
        f"https://t.me/newbot/{bot.username}/{username}_bot",
    )
    return True
