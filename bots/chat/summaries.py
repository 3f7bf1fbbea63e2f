"""Turns in which the agent sums up its conversation for us, unseen by the chat."""

from typing import Any

from django.db import transaction

from access import audit
from access.models import Person
from bots import outbox
from bots.chat import errands
from bots.chat.errands import Runner
from bots.models import Chat
from botyard.core.db import db_patiently
from botyard.core.text import clip
from sessions import extensions
from sessions.actions import sessions, turns
from sessions.actions.errands import send_errand
from sessions.models import Session, Turn

MAX_NOTES = 6000
ONLY_TEXT = "Use no tools, and reply with nothing else."


def instructions_of(chat: Chat) -> str:
    persona = chat.persona.prompt if chat.persona else ""
    notes = chat.notes and f"Your notes from earlier sessions in this chat:\n\n{chat.notes}"
    return "\n\n".join(filter(None, [persona, notes]))


def remember(chat: Chat, session: Session) -> None:
    prompt = (
        "This session is closing. Write the notes that later sessions in this chat should start "
        f"with: decisions, preferences and open work, in under 600 words. {ONLY_TEXT}"
    )
    if chat.notes:
        prompt += f" They replace these, so keep what still holds:\n\n{chat.notes}"
    _request(session, prompt, Turn.Origin.MEMORY, None, "remember")


def hand_over(old: Session, new: Session, person: Person) -> None:
    prompt = f"Another agent takes over. Summarise this conversation for it. {ONLY_TEXT}"
    _request(old, prompt, Turn.Origin.CHAT, person, "hand over", session=new.pk)


def condense_from(turn: Turn, person: Person) -> None:
    prompt = (
        f"Summarise this conversation from the message that begins {clip(turn.prompt, 200)!r} "
        f"onwards: what was asked, done and decided. {ONLY_TEXT}"
    )
    _request(turn.session, prompt, Turn.Origin.CHAT, person, "condense", turn=turn.pk)


def _request(
    source: Session, prompt: str, origin: str, person: Person | None, purpose: str, **ids: Any
) -> None:
    extras = {"summary": purpose, **ids}
    turns.submit(source, prompt, origin, person=person, quiet=True, extras=extras)


def conclude(chat: Chat, turn: Turn) -> None:
    """Put a finished summary to its purpose."""
    purpose, summary = turn.extras["summary"], turn.answer()
    if turn.state != Turn.State.DONE or not summary:
        if turn.state != Turn.State.STOPPED:
            what = "No notes of the last session" if purpose == "remember" else "No summary"
            outbox.say(chat.bot_id, chat.address, f"{what}. {turn.notice}", silent=True)
    elif purpose == "remember":
        send_errand(turn.session, "keep notes", notes=clip(summary, MAX_NOTES))
    elif purpose == "condense":
        arguments = {"turn_id": turn.extras["turn"], "files": False, "conversation": True}
        send_errand(turn.session, "revert", summary=summary, **arguments)
    elif new := Session.objects.filter(pk=turn.extras["session"]).first():
        sessions.remark(new, f"A summary of the conversation so far, by another agent:\n{summary}")
        outbox.say(chat.bot_id, chat.address, "The summary goes with your next message.")


@extensions.errand("keep notes", command=False)
async def keep_notes(runner: Runner, notes: str) -> None:
    await db_patiently(_keep_notes, runner.session, notes)


@transaction.atomic
def _keep_notes(closed: Session, notes: str) -> None:
    if chat := errands.locked_chat(closed):
        chat.notes = notes
        chat.save(update_fields=["notes"])
        if chat.session:
            sessions.change(audit.BOTYARD, chat.session, instructions=instructions_of(chat))
