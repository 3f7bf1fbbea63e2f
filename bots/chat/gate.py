"""Decides, for each message and each press on its own, whether its sender is let in."""

from access.actions import allowlist, pairing
from access.models import Allowed, Group, Policy
from bots import hints
from bots.chat import buttons, conversation, groups, membership, tripwires
from bots.chat.visit import Visit
from bots.models import Bot
from bots.telegram.updates import Message, Press, Sender
from botyard.core.doorbell import doorbell


def admit(bot: Bot, update: Message | Press) -> Visit | None:
    group = None
    if not update.private and not (group := groups.listening(bot, update)):
        return None
    if visit := _visit(bot, update, group):
        return visit
    if isinstance(update, Press):
        buttons.turn_away(bot, update)
    elif group:
        groups.turn_away(bot, update)
    elif update.sender and not update.sender.is_bot and not update.edited:
        _meet_stranger(bot, update, update.sender)
    return None


def readmit(bot: Bot, message: Message) -> Visit | None:
    """For a stored message, whose sender is told nothing if they are no longer allowed."""
    if message.private:
        return _visit(bot, message, None)
    group = groups.enabled(bot, message.chat_id)
    return _visit(bot, message, group) if group else None


def _visit(bot: Bot, update: Message | Press, group: Group | None) -> Visit | None:
    sender = update.sender
    if sender is None or sender.is_bot:
        return None
    if not (entry := allowlist.admitted(bot.policy, sender.id, group)):
        return None
    _keep_name(entry, sender)
    known = conversation.chat_with_session.first(bot.pk, update.chat_id, update.thread_id)
    chat = known or bot.chats.create(
        chat_id=update.chat_id,
        thread_id=update.thread_id,
        title=_title(update, sender, group)[:255],
    )
    chat.bot = bot
    # A bot cannot write first, so what was sent to a new chat has been waiting for this.
    if chat.problem or not known:
        membership.reopen(bot.pk, chat.chat_id)
    return Visit(bot, chat, entry, update)


def _title(update: Message | Press, sender: Sender, group: Group | None) -> str:
    topic = update.topic_name if isinstance(update, Message) else ""
    return " / ".join(filter(None, [group.title if group else sender.name, topic]))


def _keep_name(entry: Allowed, sender: Sender) -> None:
    person = entry.person
    if (person.name, person.username) != (sender.name[:200], sender.username[:64]):
        person.name, person.username = sender.name[:200], sender.username[:64]
        person.save(update_fields=["name", "username"])


def _meet_stranger(bot: Bot, message: Message, sender: Sender) -> None:
    if bot.policy.dm_mode == Policy.Mode.DISABLED or sender.id in allowlist.PLACEHOLDER_IDS:
        return
    who = (sender.id, sender.name[:200], sender.username[:64])
    command, _, secret = message.text.partition(" ")
    if command == "/start" and secret and pairing.redeem(bot.policy, secret.strip(), *who):
        return
    tripwires.stranger_wrote(bot, sender)
    if bot.policy.dm_mode == Policy.Mode.PAIRING and bot.mode != Bot.Mode.LOCKED:
        pairing.request(bot.policy, *who)
        doorbell.ring(hints.STRANGER, bot.pk)
