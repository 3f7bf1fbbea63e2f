"""Where an allowed person's message goes: to a command, to an agent, or to wait."""

from datetime import timedelta

from django.utils import timezone

from bots import outbox
from bots.chat import buttons, intake
from bots.chat.commands import table
from bots.chat.visit import Visit
from bots.models import Bot, Incoming
from bots.outbox import button
from bots.telegram.address import Address
from bots.telegram.updates import Message
from bots.terminals import arrivals
from botyard.core.errors import Refused
from sessions.actions.turns import MAX_WAITING

TOO_OLD = timedelta(minutes=20)

EDITED = "An edit does not reach the agent. Send it as a new message."
RELEASED = "This bot is not connected to a workspace. Your messages are kept until it is."
OLD = "This message is over 20 minutes old, so it was held rather than run."
ASLEEP = "This bot is asleep. Your messages are kept until it is woken in the admin."


def route(visit: Visit, row: Incoming, *, however_old: bool = False) -> None:
    message, bot = visit.update, visit.bot
    assert isinstance(message, Message)
    if message.edited:
        # Once for each message, since a live location is edited every few seconds.
        visit.reply(EDITED, key=f"edited:{message.message_id}", silent=True)
        return
    typed = table.find(message, bot.username)
    if typed and typed.command.instant:
        typed.run(visit)
    elif bot.mode == Bot.Mode.LOCKED:
        raise Refused(buttons.LOCKED)
    elif bot.mode == Bot.Mode.ASLEEP or not bot.holder:
        _wait(visit, row, RELEASED if bot.mode != Bot.Mode.ASLEEP else ASLEEP)
    elif not however_old and timezone.now() - message.date > TOO_OLD:
        hold(row, visit.chat.address, OLD, "Run now")
    elif bot.terminal and (not typed or typed.command is table.COMMANDS["skill"]):
        arrivals.take(visit, row, bot.terminal)
    elif typed:
        typed.run(visit)
    else:
        intake.take(visit, message, row)


def held_key(row: Incoming) -> str:
    return f"held:{row.pk}"


def held_with(row: Incoming) -> list[Incoming]:
    """It and those that its sender sent to that chat before it and are still held, in order."""
    held = Incoming.objects.filter(bot=row.bot_id, chat_id=row.chat_id, state=Incoming.State.HELD)
    sender = row.payload["message"]["from"]["id"]
    theirs = held.filter(pk__lte=row.pk, payload__message__from__id=sender)
    return list(theirs.order_by("-pk")[:MAX_WAITING])[::-1]


def _wait(visit: Visit, row: Incoming, reason: str) -> None:
    waiting = visit.kept.count()
    if waiting >= MAX_WAITING:
        raise Refused(
            f"{MAX_WAITING} messages are already waiting, so this one was not kept. "
            "Send it again once the bot is back at work."
        )
    _set_state(row, Incoming.State.WAITING)
    if not waiting:
        visit.say(reason)


def hold(row: Incoming, address: Address, reason: str, label: str) -> None:
    """Keep a message until someone presses the button with this label."""
    _set_state(row, Incoming.State.HELD)
    choices = [button(label, "held", row.pk, "run"), button("Discard", "held", row.pk, "drop")]
    if (together := len(held_with(row))) > 1:
        choices.insert(1, button(f"Run all {together}", "held", row.pk, "all"))
    quoting = row.payload["message"]["message_id"]
    outbox.say(row.bot_id, address, reason, key=held_key(row), buttons=[choices], reply_to=quoting)


def _set_state(row: Incoming, state: str) -> None:
    row.state = state
    row.save(update_fields=["state"])
