"""Nudges an idle agent to continue, until it says that it is done."""

import re

from django.db import transaction

from bots import outbox
from bots.chat import conversation, errands
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.models import Bot, Chat
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.actions import turns
from sessions.actions.errands import send_errand
from sessions.models import Session, Turn

MAX_NUDGES = 25
NUDGE = (
    "Autopilot is on, and the user is away. Continue the work, making routine decisions yourself. "
    "When it is all finished, or you cannot go on without them, end your reply with the word DONE."
)
_DONE = re.compile(r"(\bDONE|^(?i:(all |i am |i'm )?done))\W*\Z", re.MULTILINE)


def command(visit: Visit, argument: str) -> None:
    chat, wanted = visit.chat, argument.strip().lower()
    if wanted not in ("on", "off"):
        raise Refused(f"Autopilot is {'on' if chat.nudges else 'off'}. Send /autopilot on or off.")
    _set(chat, MAX_NUDGES if wanted == "on" else 0)
    if not chat.nudges:
        visit.say("Autopilot is off.")
        return
    visit.say(f"Autopilot is on until the agent says it is done, for {MAX_NUDGES} turns at most.")
    session = conversation.current(visit.bot, chat)
    if session.conversation:
        _nudge(chat, session, visit.person.pk)


def carry_on(chat: Chat, turn: Turn) -> None:
    if chat.nudges and chat.session_id == turn.session_id:
        send_errand(turn.session, "autopilot", turn_id=turn.pk)


@extensions.errand("autopilot", command=False)
async def steer(runner: Runner, turn_id: int) -> None:
    await db_patiently(_steer, runner.session, turn_id)


@transaction.atomic
def _steer(session: Session, turn_id: int) -> None:
    chat = errands.locked_chat(session)
    if not (chat and chat.nudges and chat.session_id == session.pk):
        return
    turn = Turn.objects.get(pk=turn_id)
    if turn.state != Turn.State.DONE or chat.bot.mode != Bot.Mode.AWAKE or not chat.bot.workspace:
        _end(chat, "Autopilot is off.")
    elif _DONE.search(turn.answer()[-200:]):
        _end(chat, "Autopilot is off: the agent says it is done.")
    else:
        _nudge(chat, turn.session, turn.person_id)


def _nudge(chat: Chat, session: Session, person_id: int | None) -> None:
    # With work in the background, the agent starts its next turn by itself.
    if turns.unfinished(session.pk) or Session.objects.get(pk=session.pk).background:
        return
    turns.submit(session, NUDGE, Turn.Origin.AUTOPILOT, person_id=person_id)
    if chat.nudges > 1:
        _set(chat, chat.nudges - 1)
    else:
        _end(chat, f"This is autopilot's last of {MAX_NUDGES} turns. /autopilot on gives it more.")


def _end(chat: Chat, text: str) -> None:
    _set(chat, 0)
    outbox.say(chat.bot_id, chat.address, text)


def _set(chat: Chat, nudges: int) -> None:
    chat.nudges = nudges
    chat.save(update_fields=["nudges"])
