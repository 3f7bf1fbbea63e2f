from django.db import transaction

from access import audit
from access.actions import allowlist
from access.audit import Actor
from bots import outbox
from bots.models import Bot, Claim
from bots.signals import bot_opened
from bots.telegram.address import Address
from botyard.core.errors import Refused
from sessions.models import Workspace


@transaction.atomic
def connect(actor: Actor, bot: Bot, workspace: Workspace, *, announce: bool = True) -> None:
    """Also moves a bot that is held. Turns that were already accepted finish where they are."""
    if workspace.tenant_id != bot.tenant_id:
        raise Refused(f"{workspace} belongs to another tenant; choose one of {bot.tenant}'s own.")
    if Claim.objects.filter(bot=bot, workspace=workspace).exists():
        return
    _let_go(bot)
    Claim.objects.create(bot=bot, workspace=workspace)
    audit.record(actor, bot.tenant_id, "bot.connected", bot, workspace)
    if announce:
        tell_people(bot, f"This bot now reaches the workspace {workspace}.")
    bot_opened.send(Bot, bot_id=bot.pk)


@transaction.atomic
def release(actor: Actor, bot: Bot) -> bool:
    """False if nothing held it."""
    if released := _let_go(bot):
        audit.record(actor, bot.tenant_id, "bot.released", bot)
    return released


def tell_people(bot: Bot, text: str) -> None:
    for person in allowlist.people(bot.policy_id):
        outbox.say(bot.pk, Address(person.telegram_id), text)


def _let_go(bot: Bot) -> bool:
    Bot.objects.select_for_update(no_key=True).filter(pk=bot.pk).exists()
    bot.chats.filter(thread_id=0).update(workspace=None)  # A topic keeps its own.
    return bool(Claim.objects.filter(bot=bot).delete()[0])
