"""Puts what an agent says, and how its turn ended, in the outbox."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.dispatch import receiver

from bots import outbox
from bots.chat import buttons, conversation
from bots.chat.visit import Visit
from bots.telegram.address import Address
from bots.telegram.rendering import render
from sessions.models import Session, Step, Turn
from sessions.signals import session_noticed, turn_ended, turn_progressed

CONTINUE = (
    "Your last turn was cut off before it finished. Check what was already done, "
    "repeat none of it, and carry on."
)


def audience(turn: Turn) -> tuple[int, Address] | None:
    """The bot and the chat that follow this turn, if any do."""
    session = turn.session
    if turn.quiet or not session.bot_id:
        return None
    return session.bot_id, Address.parse(session.address)


def text_options(address: Address, key: str, extras: Mapping[str, Any]) -> outbox.Options:
    # A group has no drafts: there the text streams as edits of the message with this key.
    return {"key": "" if address.private else f"text:{key}", "reply_to": extras.get("reply_to")}


@receiver(turn_progressed)
def show_progress(turn: Turn, steps: Sequence[Step], **kwargs: Any) -> None:
    if to := audience(turn):
        for step in steps:
            if step.kind == Step.Kind.TEXT:
                _send_text(*to, turn, step, silent=True)


@receiver(turn_ended)
def show_end(turn: Turn, steps: Sequence[Step], **kwargs: Any) -> None:
    if not (to := audience(turn)):
        return
    texts = [step for step in steps if step.kind == Step.Kind.TEXT]
    for step in texts:
        _send_text(*to, turn, step, silent=turn.state != Turn.State.DONE)
    if turn.state == Turn.State.CUT:
        choice = outbox.button("Continue", "continue", turn.pk)
        outbox.say(*to, turn.notice, key=_cut_key(turn), buttons=[[choice]])
    elif turn.notice:
        outbox.say(*to, turn.notice, reply_to=turn.extras.get("reply_to"))
    elif turn.state == Turn.State.DONE and not texts and not turn.autonomous and not turn.answer():
        done = "Compacted the conversation." if turn.mode == Turn.Mode.COMPACT else "Done."
        outbox.say(*to, done)


def _send_text(bot_id: int, address: Address, turn: Turn, step: Step, *, silent: bool) -> None:
    options = text_options(address, step.key, turn.extras)
    options["silent"] = silent
    chunks = render(step.text)
    if not turn.extras.get("reply_all"):
        outbox.send(bot_id, address, chunks, **options)
        return
    for chunk in chunks:
        outbox.send(bot_id, address, [chunk], **options)
        options["key"] = ""


@receiver(session_noticed)
def show_notice(session: Session, text: str, urgent: bool = False, **kwargs: Any) -> None:
    if session.bot_id:
        outbox.say(session.bot_id, Address.parse(session.address), text, urgent=urgent)


@buttons.on_press("continue")
def continue_turn(visit: Visit, turn_id: int) -> str:
    cut = Turn.objects.filter(session=visit.chat.session_id, state=Turn.State.CUT)
    turn = cut.filter(pk=turn_id).first()
    if turn is None or turn.extras.get("continued"):
        return buttons.STALE
    turn.extras["continued"] = True
    turn.save(update_fields=["extras"])
    visit.say(turn.notice, "\n\nContinuing.", key=_cut_key(turn))
    conversation.ask(visit, CONTINUE)
    return ""


def _cut_key(turn: Turn) -> str:
    return f"cut:{turn.pk}"
