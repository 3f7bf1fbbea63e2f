"""Turns that a clock or another service starts, in a chat's own session."""

from django.db.models import Q

from access.actions import allowlist
from access.models import Person
from bots import outbox
from bots.chat import conversation, groups
from bots.models import Bot, Chat
from bots.models.automation import Trigger
from botyard.core.errors import Refused
from sessions.actions import turns
from sessions.models import Turn

READY = Q(bot__mode=Bot.Mode.AWAKE, bot__claim__workspace__isnull=False)
"""The triggers whose bot can work now. The others wait."""


def check(trigger: Trigger) -> None:
    if trigger.chat and trigger.chat.bot_id != trigger.bot_id:
        raise Refused(f"{trigger.chat} is a chat of another bot; choose one of {trigger.bot}'s.")


def chat_for(trigger: Trigger, person: Person | None = None) -> Chat:
    """Where it runs. Access is checked each time, since it may have been revoked meanwhile."""
    bot = trigger.bot
    chat = trigger.chat or _first_owners_chat(bot)
    if chat.chat_id not in allowlist.chat_ids(bot.policy):
        raise Refused("Its chat may no longer use this bot; choose another chat in the admin.")
    group = groups.enabled(bot, chat.chat_id)
    if person and not allowlist.admitted(bot.policy, person.telegram_id, group):
        raise Refused(f"It was made for {person}, who may no longer use this bot; remove it.")
    return chat


def _first_owners_chat(bot: Bot) -> Chat:
    entries = bot.policy.allowlist.filter(group=None, person__in=allowlist.owners(bot.policy_id))
    if not (entry := entries.order_by("pk").first()):
        raise Refused(f"{bot} has no owner to answer to; pair one first.")
    owner = entry.person
    return bot.chats.get_or_create(
        chat_id=owner.telegram_id, thread_id=0, defaults={"title": owner.name}
    )[0]


def start(
    trigger: Trigger, prompt: str, origin: str, heading: str, person: Person | None = None
) -> Turn:
    """`heading` tells both the chat and the agent what started the turn."""
    bot, chat = trigger.bot, chat_for(trigger, person)
    conversation.retire_if_idle(bot, chat)
    preamble = f"[Started by {heading}. The user may be away; your answer goes to their chat.]"
    session = conversation.current(bot, chat)
    turn, _ = turns.submit(session, prompt, origin, person=person, preamble=preamble)
    outbox.say(bot.pk, chat.address, f"Running {heading}.", silent=True)
    return turn
