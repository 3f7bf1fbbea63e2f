"""When a bot listens in a group."""

from access.models import Group, Policy
from bots import outbox
from bots.models import Bot
from bots.telegram.address import Address
from bots.telegram.updates import Message, Press

ANONYMOUS = (
    "I cannot tell who you are while you post as the group or a channel. "
    "Send it again from your own account."
)


def listening(bot: Bot, update: Message | Press) -> Group | None:
    """The group, if it is enabled and this update is meant for the bot."""
    group = bot.policy.groups.filter(chat_id=update.chat_id, enabled=True).first()
    if group and (isinstance(update, Press) or _addressed(bot, group, update)):
        return group
    return None


def _addressed(bot: Bot, group: Group, message: Message) -> bool:
    username = bot.username.lower()
    if message.text.startswith("/"):
        return message.text.split()[0].partition("@")[2].lower() in ("", username)
    return (
        not group.require_mention
        or bool({username, str(bot.telegram_id)} & message.mentions)
        or bool(message.quote_from and message.quote_from.id == bot.telegram_id)
    )


def turn_away(bot: Bot, message: Message) -> None:
    if message.sender is None and bot.policy.dm_mode != Policy.Mode.DISABLED:
        # Under one key a day, so that repeating it adds no rows and no messages.
        key = f"anonymous:{message.date.date()}"
        outbox.say(bot.pk, Address(message.chat_id, message.thread_id), ANONYMOUS, key=key)
