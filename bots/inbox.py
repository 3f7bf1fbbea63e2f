"""Storing updates, and acting on each in the transaction that stores it.

That is what makes input run once: an update and its effects are kept together or not at all.
"""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from bots.chat import buttons, gate, membership, onetap, routing
from bots.chat.visit import Visit
from bots.models import Bot, Incoming
from bots.signals import bot_opened
from bots.telegram import updates
from botyard.core import leases, outages
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.prepared import Insert, Prepared
from botyard.core.text import storable

FAILED = "Botyard hit an error of its own with this, which is in its log. Send it again."

Raw = dict[str, Any]

logger = logging.getLogger(__name__)


@transaction.atomic
def receive(bot_id: int, batch: Sequence[Raw], offset: int) -> None:
    """Store what a poll returned. Only then may the next poll, with `offset`, confirm it."""
    leases.fence(Bot, bot_id, offset=offset, polled_at=timezone.now())
    accept(load(bot_id), batch)


@Prepared
def _bot(bot_id: int) -> QuerySet[Bot]:
    bots = Bot.objects.select_related("policy", "claim__workspace").order_by()
    return bots.defer("token", "skills", "claim__workspace__variables").filter(pk=bot_id)


def load(bot_id: int) -> Bot:
    return _bot(bot_id)[0]


def accept(bot: Bot, batch: Sequence[Raw]) -> None:
    """The caller's transaction holds the bot's row."""
    for raw in batch:
        with contained(None):
            _accept(bot, raw)


def _accept(bot: Bot, raw: Raw) -> None:
    match update := updates.parse(raw):
        case updates.Message() if onetap.take(bot, update):
            pass
        case updates.Message() | updates.Press():
            # Strangers are not stored, so they cannot fill the table.
            if (visit := gate.admit(bot, update)) and (row := _store(visit, raw)):
                _act(visit, row)
        case None:
            pass
        case _:
            membership.note(bot, update)


_insert = Insert(Incoming, unique=["bot", "update_id"])


def _store(visit: Visit, raw: Raw) -> Incoming | None:
    """None for an update that was delivered before."""
    row = Incoming(
        bot=visit.bot, update_id=raw["update_id"], chat_id=visit.chat.chat_id, payload=_clean(raw)
    )
    if not _insert(row):
        same_id = Incoming.objects.filter(bot=visit.bot, update_id=row.update_id)
        if same_id.get().payload == row.payload:
            return None
        # Telegram's numbering can start again, so the id alone proves nothing.
        same_id.update(update_id=-F("pk"))
        row.save()
    return row


def _clean(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clean(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def _act(visit: Visit, row: Incoming, *, however_old: bool = False) -> None:
    with contained(visit):
        if isinstance(visit.update, updates.Press):
            buttons.press(visit, visit.update)
        else:
            routing.route(visit, row, however_old=however_old)


def contained(visit: Visit | None) -> AbstractContextManager[None]:
    """One update's failure undoes its own effects only, and its sender is told."""

    def report(error: Exception) -> None:
        if not isinstance(error, Refused):
            logger.error("Could not act on an update", exc_info=error)
        if visit:
            visit.reply(str(error) if isinstance(error, Refused) else FAILED)

    return outages.contained(report)


@receiver(bot_opened)
def deliver_waiting(bot_id: int, **kwargs: Any) -> None:
    """Try again whatever waited for a claim or for the bot to wake, in order."""
    lock_row(Bot, bot_id)
    bot = load(bot_id)
    for row in bot.inbox.filter(state=Incoming.State.WAITING).order_by("pk"):
        _redeliver(bot, row)


def _redeliver(bot: Bot, row: Incoming, *, however_old: bool = False) -> None:
    row.state = Incoming.State.DONE
    row.save(update_fields=["state"])
    message = updates.parse(row.payload)
    # Its sender may have been revoked since.
    if isinstance(message, updates.Message) and (visit := gate.readmit(bot, message)):
        _act(visit, row, however_old=however_old)


@buttons.on_press("held", while_asleep=True)
def settle_held(visit: Visit, row_id: int, choice: str) -> str:
    held = visit.bot.inbox.filter(state=Incoming.State.HELD, chat_id=visit.chat.chat_id)
    if not (row := held.filter(pk=row_id).first()):
        return "That message was already dealt with."
    if row.payload["message"]["from"]["id"] != visit.person.telegram_id:
        visit.require_owner("run someone else's message")
    if choice == "drop":
        visit.say("Discarded.", key=routing.held_key(row))
        held.filter(pk=row.pk).update(state=Incoming.State.DONE)
        return ""
    for each in routing.held_with(row) if choice == "all" else [row]:
        visit.say("Running it now.", key=routing.held_key(each), unhurried=choice == "all")
        _redeliver(visit.bot, each, however_old=True)
    return ""
