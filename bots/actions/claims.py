from django.db import transaction
from django.db.models import QuerySet

from access import audit
from access.actions import allowlist
from access.audit import Actor
from bots import outbox, watch
from bots.models import Bot, Claim, Terminal
from bots.signals import bot_opened
from bots.telegram.address import Address
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from sessions.models import Workspace


@transaction.atomic
def connect(actor: Actor, bot: Bot, workspace: Workspace, *, announce: bool = True) -> None:
    """Also moves a bot that is held. Turns that were already accepted finish where they are."""
    _check_tenant(bot, workspace)
    if _claim_of(bot).filter(workspace=workspace, terminal=None).exists():
        return
    _let_go(bot, f"it now reaches the workspace {workspace}")
    Claim.objects.create(bot=bot, workspace=workspace)
    audit.record(actor, bot.tenant_id, "bot.connected", bot, workspace)
    if announce:
        tell_people(bot, f"This bot now reaches the workspace {workspace}.")
    bot_opened.send(Bot, bot_id=bot.pk)


@transaction.atomic
def hold(actor: Actor, bot: Bot, terminal: Terminal) -> None:
    """Move a bot to a terminal, with whatever its last holder had not acknowledged."""
    if _claim_of(bot).filter(terminal=terminal).exists():
        return
    _let_go(bot, f"the {terminal} took it over")
    Claim.objects.create(bot=bot, terminal=terminal)
    terminal.notices.filter(bot_name=bot.name).delete()
    audit.record(actor, bot.tenant_id, "bot.connected", bot, terminal)
    tell_people(bot, f"This bot now reaches the {terminal}.")
    bot_opened.send(Bot, bot_id=bot.pk)


@transaction.atomic
def hand_back(actor: Actor, bot: Bot, terminal: Terminal) -> bool:
    """A terminal lets go, in favour of the bot's fallback. False if it did not hold the bot."""
    if not _claim_of(bot).filter(terminal=terminal).delete()[0]:
        return False
    audit.record(actor, bot.tenant_id, "bot.released", bot, terminal)
    if bot.fallback:
        connect(actor, bot, bot.fallback)
    else:
        later = "Messages are kept until a terminal takes it, or it is connected in the admin."
        tell_people(bot, f"The {terminal} let go of this bot. {later}")
    return True


@transaction.atomic
def stand_in(bot: Bot, terminal: Terminal, workspace: Workspace | None) -> None:
    """Have a workspace answer for a terminal that is away or, with None, stop doing so."""
    if not _claim_of(bot).filter(terminal=terminal).update(workspace=workspace):
        return
    audit.record(audit.BOTYARD, bot.tenant_id, "bot.connected", bot, workspace or terminal)
    news = f"is not answering, so the workspace {workspace} stands in" if workspace else "is back"
    tell_people(bot, f"The {terminal} {news}.")
    bot_opened.send(Bot, bot_id=bot.pk)


@transaction.atomic
def set_fallback(actor: Actor, bot: Bot, workspace: Workspace) -> None:
    _check_tenant(bot, workspace)
    bot.fallback = workspace
    bot.save(update_fields=["fallback"])
    audit.record(actor, bot.tenant_id, "bot.changed", bot, f"falls back to {workspace}")


@transaction.atomic
def release(actor: Actor, bot: Bot) -> bool:
    """False if nothing held it."""
    if released := _let_go(bot, f"{actor.name} released it"):
        audit.record(actor, bot.tenant_id, "bot.released", bot)
    return released


def tell_people(bot: Bot, text: str) -> None:
    """It rings only the phones of owners."""
    owners = set(allowlist.owners(bot.policy_id))
    for person in allowlist.people(bot.policy_id):
        outbox.say(bot.pk, Address(person.telegram_id), text, silent=person not in owners)


def _check_tenant(bot: Bot, workspace: Workspace) -> None:
    if workspace.tenant_id != bot.tenant_id:
        raise Refused(f"{workspace} belongs to another tenant; choose one of {bot.tenant}'s own.")


def _claim_of(bot: Bot) -> QuerySet[Claim]:
    """Locks the bot, so that its claim cannot move before this transaction ends."""
    lock_row(Bot, bot.pk)
    return Claim.objects.filter(bot=bot)


def _let_go(bot: Bot, why: str) -> bool:
    claim = _claim_of(bot)
    if loser := Terminal.objects.filter(claims__bot=bot).first():
        text = f"This terminal no longer holds {bot}: {why}."
        loser.notices.create(bot_name=bot.name, text=text)
        watch.ring(watch.terminal(loser.pk))
    bot.chats.filter(thread_id=0).update(workspace=None)  # A topic keeps its own.
    return bool(claim.delete()[0])
