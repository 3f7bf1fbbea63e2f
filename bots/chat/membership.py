"""Follows changes in who can reach a bot, and in which chats it can write."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver

from access import audit
from access.actions import allowlist
from access.models import Allowed, Policy
from access.signals import access_narrowed, person_allowed, policy_changing
from bots import hints, outbox
from bots.actions import modes, onetap
from bots.chat import joining
from bots.models import Bot, Chat, Incoming, Outgoing, VoiceJob
from bots.telegram import updates
from bots.telegram.address import Address
from botyard.core.doorbell import doorbell
from sessions.actions import sessions, turns
from sessions.models import Session


def note(bot: Bot, update: updates.Update) -> None:
    match update:
        case updates.Migration():
            migrate(bot.pk, update.old_id, update.new_id)
        case updates.Membership(present=True):
            reopen(bot.pk, update.chat_id)
            if not update.private:
                joining.request(bot, update.chat_id, update.chat_title, update.sender)
        case updates.ManagedBot():
            onetap.note(bot, update)
        case updates.DraftStopped():
            _stop_from_draft(bot, Address(update.chat_id, update.thread_id))
        case updates.Membership():
            close(
                bot.pk, update.chat_id, "blocked" if update.private else "removed from the group"
            )


def _stop_from_draft(bot: Bot, address: Address) -> None:
    """Drafts are only in private chats, whose id is the person's."""
    if entry := allowlist.admitted(bot.policy, address.chat_id):
        for session in modes.live_sessions(bot).filter(address=address):
            turns.stop(audit.Actor.of_person(entry.person), session)


@transaction.atomic
def close(bot_id: int, chat_id: int, reason: str) -> None:
    """Keep what is unsent until the chat is open again, and try nothing meanwhile."""
    problem = f"The bot cannot write here ({reason}). It will when someone there writes to it."
    Chat.objects.filter(bot=bot_id, chat_id=chat_id).update(problem=problem)
    outbox.unsent(bot_id, chat_id).update(state=Outgoing.State.PARKED)


def reopen(bot_id: int, chat_id: int) -> None:
    Chat.objects.filter(bot=bot_id, chat_id=chat_id).update(problem="")
    if outbox.unsent(bot_id, chat_id).update(state=Outgoing.State.PENDING):
        doorbell.ring(hints.OUTBOX, bot_id, chat_id)


@transaction.atomic
def migrate(bot_id: int, old_id: int, new_id: int) -> None:
    """A group became a supergroup: everything that names it moves to its new id."""
    bot = Bot.objects.select_for_update(no_key=True).get(pk=bot_id)
    for rows in (bot.policy.groups.all(), bot.chats.all()):
        if rows.filter(chat_id=old_id).exists():
            rows.filter(chat_id=new_id).delete()
            rows.filter(chat_id=old_id).update(chat_id=new_id)
    bot.sessions.filter(address=Address(old_id)).update(address=Address(new_id))
    outbox.unsent(bot_id, old_id).update(chat_id=new_id, message_id=None)
    for row in bot.inbox.filter(chat_id=old_id).exclude(state=Incoming.State.DONE):
        row.chat_id = row.payload["message"]["chat"]["id"] = new_id
        row.save(update_fields=["chat_id", "payload"])
    doorbell.ring(hints.OUTBOX, bot_id, new_id)


@receiver(person_allowed)
def welcome(entry: Allowed, **kwargs: Any) -> None:
    bot = entry.policy.bot
    role = "an owner" if entry.is_owner else "a guest"
    ready = (
        f"Send a message to start work in {bot.holder}, or /help."
        if bot.holder
        else "Messages will wait until the bot is connected to a workspace."
    )
    outbox.say(bot.pk, Address(entry.person.telegram_id), f"You are paired, as {role}. {ready}")


@receiver(policy_changing)
def lock_bot(policy_id: int, **kwargs: Any) -> None:
    """An arriving message holds the bot, and may go on to change its policy."""
    Bot.objects.select_for_update(no_key=True).filter(policy=policy_id).exists()


@receiver(access_narrowed)
def cut_off_the_revoked(policy: Policy, **kwargs: Any) -> None:
    """Whatever they had queued or running ends, and nothing more reaches them."""
    bot = policy.bot
    barred = set(bot.chats.values_list("chat_id", flat=True)) - allowlist.chat_ids(policy)
    # Sessions before the outbox, which is the order that a running turn locks them in.
    for session in modes.live_sessions(bot):
        address = Address.parse(session.address)
        if address.chat_id in barred:
            sessions.kill(audit.BOTYARD, session, quiet=True)
        elif not address.private:
            _stop_outsiders(policy, session, address)
    bot.sessions.exclude(granted=[]).update(granted=[])
    bot.inbox.filter(chat_id__in=barred).update(state=Incoming.State.DONE)
    for chat_id in barred:
        outbox.unsent(bot.pk, chat_id).delete()
    bot.chats.filter(chat_id__in=barred).update(nudges=0)
    VoiceJob.objects.filter(chat__bot=bot, chat__chat_id__in=barred).delete()


def _stop_outsiders(policy: Policy, session: Session, address: Address) -> None:
    elsewhere = policy.groups.exclude(chat_id=address.chat_id)
    insiders = policy.allowlist.exclude(group__in=elsewhere).values("person")
    outsiders = session.turns.exclude(person=None).exclude(person__in=insiders)
    turns.stop(audit.BOTYARD, session, outsiders, quiet=True)
