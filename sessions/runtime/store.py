"""What a node writes about a running turn. Each write is fenced by the session's lease."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from botyard.core import leases, outages
from botyard.core.prepared import Insert, Prepared
from sessions.agents.events import TurnEnded
from sessions.models import Session, Step, Turn
from sessions.signals import session_noticed, session_pulsed, turn_ended, turn_progressed

StepFields = Mapping[str, Any]

logger = logging.getLogger(__name__)
_put_step = Insert(Step, unique=["turn", "key"], update=["state", "text", "output"])


@Prepared
def _locked(session_id: int, node_id: int) -> QuerySet[Session]:
    sessions = Session.objects.select_for_update(of=["self"], no_key=True)
    return sessions.select_related("workspace", "tenant").filter(pk=session_id, node=node_id)


@Prepared
def _running(turn_id: int, stopping: bool) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING, stopping=stopping)


def lock(session_id: int) -> Session:
    if session := _locked.first(session_id, leases.holder.node_id):
        return session
    raise leases.LeaseLost


@transaction.atomic
def note_tools(session_id: int, conversation: str) -> None:
    """From here on, the running turn must not be run a second time."""
    _touch(session_id, conversation)
    Turn.objects.filter(session=session_id, state=Turn.State.RUNNING).update(tools_ran=True)


@transaction.atomic
def progress(turn: Turn, steps: Sequence[StepFields]) -> None:
    _touch(turn.session_id, turn.conversation)
    if turn.tools_ran:
        Turn.objects.filter(pk=turn.pk).update(tools_ran=True)
    turn.refresh_from_db(fields=["quiet"])
    turn_progressed.send(Turn, turn=turn, steps=_save_steps(turn, steps))


@transaction.atomic
def finish(
    turn: Turn, steps: Sequence[StepFields], ended: TurnEnded, state: str, notice: str
) -> None:
    session = turn.session
    if ended.context_tokens:
        session.context_tokens, session.context_limit = ended.context_tokens, ended.context_limit
    context = {"context_tokens": session.context_tokens, "context_limit": session.context_limit}
    _touch(session.pk, turn.conversation, **context)
    turn.checkpoint = ended.checkpoint
    end(turn, state, notice, steps)


def end(turn: Turn, state: str, notice: str, steps: Sequence[StepFields] = ()) -> None:
    turn.state, turn.notice, turn.ended_at = state, notice, timezone.now()
    fields = ("state", "notice", "ended_at", "conversation", "checkpoint")
    changes = {name: getattr(turn, name) for name in fields}
    if not _running.update(turn.pk, False, **changes):
        if not _running.update(turn.pk, True, **changes):
            return
        # Whoever stopped it may also have silenced it.
        turn.refresh_from_db(fields=["quiet", "stopping"])
    if turn.has_attachments:
        turn.attachments.all().delete()
    turn_ended.send(Turn, turn=turn, steps=_save_steps(turn, steps))


@transaction.atomic
def abandon(turn: Turn, reason: str) -> None:
    """Fail a turn whose start or end could not be stored, with no receiver able to prevent it."""
    session = lock(turn.session_id)
    unfinished = session.turns.filter(pk=turn.pk, state__in=Turn.OPEN)
    if unfinished.update(state=Turn.State.FAILED, notice=reason, ended_at=timezone.now()):
        turn.attachments.all().delete()
        notice(session.pk, reason)


def contained() -> AbstractContextManager[None]:
    return outages.contained(
        lambda error: logger.error("Part of a change to a session was skipped", exc_info=error)
    )


@transaction.atomic
def notice(session_id: int, text: str) -> None:
    session = lock(session_id)
    with contained():
        session_noticed.send(Session, session=session, text=text)


@transaction.atomic
def pulse(session_id: int, key: str, text: str) -> None:
    session_pulsed.send(Session, session=lock(session_id), key=key, text=text)


def _touch(session_id: int, conversation: str, **changes: Any) -> None:
    if conversation:
        changes.update(conversation=conversation, resume_at="")
    leases.fence(Session, session_id, active_at=timezone.now(), **changes)


def _save_steps(turn: Turn, steps: Sequence[StepFields]) -> list[Step]:
    rows = [Step(turn=turn, **fields) for fields in steps]
    for row in rows:
        _put_step(row)
    return rows
