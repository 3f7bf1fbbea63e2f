"""Receives what sessions report, inside the transactions that store it."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from bots import outbox
from bots.chat import conversation, summaries
from bots.chat.live import answers, autopilot, board
from bots.telegram.address import Address
from sessions.models import Session, Step, Turn
from sessions.signals import session_noticed, session_pulsed, turn_ended, turn_progressed


@receiver(turn_progressed)
def show_progress(turn: Turn, steps: Sequence[Step], **kwargs: Any) -> None:
    if not turn.quiet and (chat := conversation.chat_of(turn.session)):
        answers.show_asides(chat, turn, steps)
        if any(step.kind != Step.Kind.TEXT for step in steps):
            board.show(chat, turn)


@receiver(turn_ended)
def show_end(turn: Turn, steps: Sequence[Step], **kwargs: Any) -> None:
    if not (chat := conversation.chat_of(turn.session)):
        return
    if "summary" in turn.extras:
        summaries.conclude(chat, turn)
        return
    board.show(chat, turn)
    if not turn.quiet:
        answers.show_ending(chat, turn, steps)
    answers.conclude_streams(chat, turn)
    autopilot.carry_on(chat, turn)


@receiver(session_noticed)
def show_notice(session: Session, text: str, urgent: bool = False, **kwargs: Any) -> None:
    if session.bot_id:
        outbox.say(session.bot_id, Address.parse(session.address), text, urgent=urgent)


@receiver(session_pulsed)
def show_pulse(session: Session, key: str, text: str, **kwargs: Any) -> None:
    if not session.bot_id:
        return
    address, prefix = Address.parse(session.address), f"pulse:{session.pk}:"
    lines = outbox.previews(session.bot_id).filter(key__startswith=prefix)
    outbox.conclude(lines.exclude(key=prefix + key), "Idle.")
    if key:
        outbox.say(session.bot_id, address, text, key=prefix + key, preview=True, silent=True)
