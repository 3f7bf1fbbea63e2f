"""Puts what an agent says, and how its turn ended, in the outbox."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Unpack

from django.utils import timezone

from bots import outbox
from bots.chat import buttons, conversation
from bots.chat.files import offering
from bots.chat.live import choices
from bots.chat.visit import Visit
from bots.models import Chat
from bots.telegram.address import Address
from bots.telegram.rendering import render
from bots.voice import replies
from sessions.models import Step, Turn

# After this long, whoever asked needs their phone to ring.
LOOKED_AWAY = timedelta(minutes=1)
EMPTY = "The agent's answer was empty. Ask again, or send /new to start over."
CONTINUE = (
    "Your last turn was cut off before it finished. Check what was already done, "
    "repeat none of it, and carry on."
)


def text_options(address: Address, key: str, extras: Mapping[str, Any]) -> outbox.Options:
    # A group has no drafts: there the text streams as edits of the message with this key.
    return {"key": "" if address.private else f"text:{key}", "reply_to": extras.get("reply_to")}


def show_asides(chat: Chat, turn: Turn, steps: Sequence[Step]) -> None:
    """What the agent says on its way, which rings nobody's phone."""
    for step in steps:
        if step.kind == Step.Kind.TEXT:
            _send(chat, turn, step, silent=True)


def show_ending(chat: Chat, turn: Turn, steps: Sequence[Step]) -> None:
    texts = [step for step in steps if step.kind == Step.Kind.TEXT]
    show_asides(chat, turn, texts[:-1])
    if turn.state == Turn.State.DONE:
        if texts and _visible(texts[-1].text):
            _show_answer(chat, turn, texts[-1])
        else:
            _round_off(chat, turn)
        return
    for last in texts[-1:]:
        last.text += " […]"
        _send(chat, turn, last, silent=True)
    to = (chat.bot_id, chat.address)
    if turn.state == Turn.State.CUT:
        choice = outbox.button("Continue", "continue", turn.pk)
        outbox.say(*to, turn.notice, key=_cut_key(turn), buttons=[[choice]])
    elif turn.notice:
        outbox.say(*to, turn.notice, reply_to=turn.extras.get("reply_to"))


def conclude_streams(chat: Chat, turn: Turn) -> None:
    """In a group, half a text that was never finished would otherwise pass for an answer."""
    if not chat.address.private and (turn.state != Turn.State.DONE or turn.attempts > 1):
        streams = outbox.previews(chat.bot_id).filter(key__startswith=f"text:{turn.pk}.")
        outbox.conclude(streams, "This text was cut off.")


def _show_answer(chat: Chat, turn: Turn, step: Step) -> None:
    options, files, key = choices.offered(turn, step.text), offering.named_in(step.text), ""
    streamed = not chat.address.private
    if not replies.speak_instead(chat, turn, step.text, also_written=bool(options or streamed)):
        key = _send(chat, turn, step, name_last=bool(files), buttons=options)
    offering.offer(turn, files, key)


def _round_off(chat: Chat, turn: Turn) -> None:
    """Either there was no text, or the last one went ahead of the end, as a silent aside."""
    to = (chat.bot_id, chat.address)
    said = turn.steps.filter(kind=Step.Kind.TEXT).last()
    if not (said and _visible(said.text)):
        if not turn.autonomous:
            outbox.say(*to, _for_silence(turn))
        return
    replies.speak_instead(chat, turn, said.text, also_written=True)
    if options := choices.offered(turn, said.text):
        outbox.say(*to, "Which one?", buttons=options)
    elif turn.started_at and timezone.now() - turn.started_at > LOOKED_AWAY:
        outbox.say(*to, "Done.")
    offering.offer(turn, offering.named_in(said.text), key="")


def _for_silence(turn: Turn) -> str:
    if turn.mode == Turn.Mode.COMPACT:
        return "Compacted the conversation."
    return "Done." if turn.tools_ran or turn.skill else EMPTY


def _visible(text: str) -> bool:
    """Zero-width characters or bare markup make no message."""
    return any(map(str.isalnum, text)) or bool(render(text))


def _send(
    chat: Chat, turn: Turn, step: Step, *, name_last: bool = False, **extra: Unpack[outbox.Options]
) -> str:
    """Returns the key of the last message, which has one if `name_last`."""
    first, chunks, key = text_options(chat.address, step.key, turn.extras), render(step.text), ""
    for number, chunk in enumerate(chunks, 1):
        options: outbox.Options = {"silent": extra.get("silent", False)}
        if number == 1:
            options |= first
        elif turn.extras.get("reply_all"):
            options["reply_to"] = first["reply_to"]
        if number == len(chunks):
            key = options.get("key") or (f"answer:{turn.pk}" if name_last else "")
            options |= {"key": key, "buttons": extra.get("buttons", ())}
        outbox.send(chat.bot_id, chat.address, [chunk], **options)
    return key


@buttons.on_press("continue")
def continue_turn(visit: Visit, turn_id: int) -> str:
    turn = buttons.once(visit, turn_id, "continued")
    if turn.state != Turn.State.CUT:
        return buttons.STALE
    visit.say(turn.notice, "\n\nContinuing.", key=_cut_key(turn))
    conversation.ask(visit, CONTINUE)
    return ""


def _cut_key(turn: Turn) -> str:
    return f"cut:{turn.pk}"
