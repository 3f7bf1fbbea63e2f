"""When a bot listens in a group."""

import re
from datetime import timedelta

from access import mentions
from access.actions import allowlist
from access.models import Group, Policy
from bots import outbox
from bots.chat import joining
from bots.chat.intake import GATHER, NEAR_SPLIT
from bots.models import Bot
from bots.telegram import updates
from bots.telegram.address import Address
from bots.telegram.updates import Message, Press

_COMMAND = re.compile(r"/[\w:-]+(?:@(\w+))?(?!\S)")

ANONYMOUS = (
    "I cannot tell who you are while you post as the group or a channel. "
    "Send it again from your own account."
)


def enabled(bot: Bot, chat_id: int) -> Group | None:
    return bot.policy.groups.filter(chat_id=chat_id, enabled=True).first()


def listening(bot: Bot, update: Message | Press) -> Group | None:
    """The group, if it is enabled and this update is meant for the bot."""
    group = enabled(bot, update.chat_id)
    if isinstance(update, Press):
        return group
    if group is None:
        # The bot may have joined before it was added here, which Telegram does not repeat.
        if update.sender and allowlist.admitted(bot.policy, update.sender.id):
            joining.request(bot, update.chat_id, update.chat_title, update.sender)
        return None
    return group if _addressed(bot, group, update) or _continues(bot, update) else None


def _addressed(bot: Bot, group: Group, message: Message) -> bool:
    username = bot.username.lower()
    if command := _COMMAND.match(message.text):
        return (command[1] or username).lower() == username
    return (
        not group.require_mention
        or bool({username, str(bot.telegram_id)} & message.mentions)
        or bool(message.quote_from and message.quote_from.id == bot.telegram_id)
        or mentions.matches(group.mention_patterns, message.text)
    )


def _continues(bot: Bot, message: Message) -> bool:
    """Only the first part of an album or of a long paste carries the mention."""
    since = message.date - timedelta(seconds=10)
    recent = bot.inbox.filter(created_at__gte=since, chat_id=message.chat_id).order_by("-pk")
    for row in recent[:10]:
        last = updates.parse(row.payload)
        if isinstance(last, Message) and last.sender == message.sender:
            if message.album:
                return last.album == message.album
            return len(last.text) >= NEAR_SPLIT and message.date - last.date <= GATHER
    return False


def turn_away(bot: Bot, message: Message) -> None:
    if message.sender is None and bot.policy.dm_mode != Policy.Mode.DISABLED:
        # Under one key a day, so that repeating it adds no rows and no messages.
        key = f"anonymous:{message.date.date()}"
        outbox.say(bot.pk, Address(message.chat_id, message.thread_id), ANONYMOUS, key=key)
