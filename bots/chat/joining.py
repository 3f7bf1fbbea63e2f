"""A group that the bot was brought into, from the request to its being enabled."""

from typing import Any

from django.dispatch import receiver

from access import audit
from access.actions import allowlist
from access.models import Group, Policy
from access.signals import access_narrowed
from bots import outbox
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Bot
from bots.telegram.address import Address
from bots.telegram.updates import Sender

MAX_REQUESTS = 20
_KEY = "group:"


def request(bot: Bot, chat_id: int, title: str, sender: Sender) -> None:
    """List a group in the admin. The bot stays silent there until someone enables it."""
    groups, known = bot.policy.groups, allowlist.admitted(bot.policy, sender.id)
    # Anyone can add a bot to a group, so strangers get only so many rows.
    if not known and groups.filter(enabled=False).count() >= MAX_REQUESTS:
        return
    group, new = groups.get_or_create(chat_id=chat_id, defaults={"title": title[:255]})
    if new and known:
        audit.record(audit.Actor.of_person(known.person), bot.tenant_id, "group.requested", group)
        text = (
            f"{sender.name} brought this bot into {group}. Once enabled, it answers its own "
            "people there, and everyone in the group can read the answers."
        )
        choice, key = outbox.button("Enable", "group", group.pk), f"{_KEY}{group.pk}"
        for owner in allowlist.owners(bot.policy_id):
            outbox.say(bot.pk, Address(owner.telegram_id), text, key=key, buttons=[[choice]])


@buttons.on_press("group", owners_only=True, while_asleep=True)
def enable(visit: Visit, group_id: int) -> str:
    """Only while the offer stands: a group that was disabled since stays so."""
    group = visit.bot.policy.groups.filter(pk=group_id).first()
    if not (group and _offered(visit.bot, group)):
        return buttons.STALE
    group.enabled = True
    allowlist.save_group(visit.actor, group)
    return ""


@receiver(access_narrowed)
def greet_enabled(policy: Policy, **kwargs: Any) -> None:
    """Every change to a group sends this signal, whether it is made here or in the admin."""
    bot = policy.bot
    for group in policy.groups.filter(enabled=True):
        if _offered(bot, group):
            key = f"{_KEY}{group.pk}"
            for address in outbox.addresses_of(bot.pk, key):
                outbox.say(bot.pk, address, f"This bot is enabled in {group}.", key=key)
            text = f"This bot is enabled here. Mention @{bot.username}, or reply to it."
            outbox.say(bot.pk, Address(group.chat_id), text, silent=True)


def _offered(bot: Bot, group: Group) -> bool:
    return bot.outbox.filter(key=f"{_KEY}{group.pk}", params__has_key="reply_markup").exists()
