"""/revert and /diff."""

from typing import Any

from access import audit
from bots.chat import buttons, conversation, errands, summaries
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.outbox import button
from bots.telegram.rendering import Part, bold, italic, pre
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import count, one_line
from sessions import extensions, transcripts
from sessions.actions import sessions
from sessions.actions.errands import send_errand
from sessions.confinement.snapshots import LEFT_OUT, SnapshotError
from sessions.models import Session, Turn
from sessions.runtime import reverting
from sessions.runtime.history import snapshots_of

PAGE = 6
SHOWN = 3000
# Each choice's label, and whether it restores the files and the conversation.
CHOICES = {
    "both": ("Code and conversation", True, True),
    "talk": ("Conversation only", False, True),
    "code": ("Code only", True, False),
    "sum": ("Summarise from there", False, True),
}


def revert(visit: Visit, argument: str) -> None:
    session = conversation.started(visit)
    if argument.strip().lower() == "undo":
        _undo(visit, session)
    else:
        show_page(visit, visit.update.message_id, 0)


def _key(picker: int) -> str:
    """A picker is one message, named after the /revert that opened it."""
    return f"revert:{picker}"


@buttons.on_press("rpage", owners_only=True)
def show_page(visit: Visit, picker: int, page: int) -> str:
    turns = transcripts.spoken_turns(conversation.started(visit)).reverse()
    start = min(max(page, 0), 10**6) * PAGE
    listed = list(turns[start : start + PAGE + 1])
    rows = [[button(transcripts.request_of(t), "rturn", picker, t.pk)] for t in listed[:PAGE]]
    paging = [button("Newer", "rpage", picker, page - 1)] if page > 0 else []
    if len(listed) > PAGE:
        paging.append(button("Older", "rpage", picker, page + 1))
    rows.append([*paging, button("Cancel", "rdo", picker, 0, "cancel")])
    visit.say("Go back to before which message?", key=_key(picker), buttons=rows)
    return ""


@buttons.on_press("rturn", owners_only=True)
def show_choices(visit: Visit, picker: int, turn_id: int) -> str:
    request = one_line(transcripts.request_of(buttons.turn_of(visit, turn_id)), 300)
    rows = [[button(label, "rdo", picker, turn_id, name)] for name, (label, *_) in CHOICES.items()]
    rows.append([button("Cancel", "rdo", picker, 0, "cancel")])
    parts: list[Part] = ["Going back to before:\n", bold(request), "\n\nRestore what?"]
    visit.say(*parts, key=_key(picker), buttons=rows)
    return ""


@buttons.on_press("rdo", owners_only=True)
def carry_out(visit: Visit, picker: int, turn_id: int, choice: str) -> str:
    if choice not in CHOICES:
        visit.say("Nothing was changed.", key=_key(picker))
        return ""
    turn, (label, files, talk) = buttons.turn_of(visit, turn_id), CHOICES[choice]
    if turn.reverted:
        raise Refused("That message was already reverted.")
    audit.record(visit.actor, visit.bot.tenant_id, "session.reverted", turn.session, label)
    request = one_line(transcripts.request_of(turn), 300)
    visit.say("Going back to before:\n", bold(request), f"\n\n→ {label}", key=_key(picker))
    if choice == "sum":
        summaries.condense_from(turn, visit.person)
    else:
        send_errand(turn.session, "revert", turn_id=turn.pk, files=files, conversation=talk)
    return ""


@extensions.errand("revert", ordered=True, exclusive=True)
async def go_back(
    runner: Runner, turn_id: int, files: bool, conversation: bool, summary: str = ""
) -> None:
    await runner.history.settled()
    turn = await db_patiently(Turn.objects.get, pk=turn_id)
    point = await db_patiently(
        reverting.point_before, turn, files=files, conversation=conversation
    )
    if not (point.files or conversation):
        raise Refused("No snapshot shows a change to the files since then, so nothing was done.")
    await _go(runner, point, summary)


@buttons.on_press("undo", owners_only=True)
def undo_pressed(visit: Visit, session_id: int) -> str:
    session = conversation.started(visit)
    if session.pk != session_id:
        return buttons.STALE
    buttons.remove(visit)
    _undo(visit, session)
    return ""


def _undo(visit: Visit, session: Session) -> None:
    if not session.undo:
        raise Refused("There is no revert to undo in this session.")
    audit.record(visit.actor, session.tenant_id, "session.reverted", session, "undo")
    send_errand(session, "undo", point=session.undo)


@extensions.errand("undo", ordered=True, exclusive=True)
async def undo(runner: Runner, point: dict[str, Any]) -> None:
    await _go(runner, reverting.Point(**point))


async def _go(runner: Runner, point: reverting.Point, summary: str = "") -> None:
    changed, stuck = await reverting.go_to(runner, point)
    if summary:
        await db_patiently(sessions.remark, runner.session, f"What followed, in short:\n{summary}")
    parts = {"the code": point.files, "the conversation": point.conversation is not None}
    done = [name for name, restored in parts.items() if restored]
    text = "Summarised from there." if summary else f"Restored {' and '.join(done)}."
    if point.files:
        text += f"\n{count(len(changed), 'file')} changed{_listed(changed)}"
    if stuck:
        text += f"\nThese could not be put back{_listed(stuck)}"
    note = italic(f"\n\n{LEFT_OUT}") if point.files else ""
    await errands.say(runner, text, note, buttons=[[button("Undo", "undo", runner.session.pk)]])


def _listed(paths: list[str]) -> str:
    return f": {one_line(', '.join(paths), 300)}" if paths else "."


def diff(visit: Visit, argument: str) -> None:
    send_errand(conversation.started(visit), "diff")


@extensions.errand("diff")
async def show_diff(runner: Runner) -> None:
    await runner.history.settled()
    ended = transcripts.spoken_turns(runner.session).exclude(state=Turn.State.RUNNING)
    turn, snapshots = await db_patiently(ended.last), snapshots_of(runner.session.workspace)
    text = ""
    if turn and turn.files_before:
        try:
            text = await snapshots.diff(
                turn.files_before, turn.files_after or await snapshots.take()
            )
        except SnapshotError as error:
            raise Refused(str(error)) from None
    if not text:
        await errands.say(runner, "The last turn changed no file that snapshots cover.")
    elif len(text := redact(text)) <= SHOWN:
        await errands.say(runner, pre(text, "diff"))
    else:
        await errands.send_file(runner, "changes.diff", text.encode(errors="replace"))
