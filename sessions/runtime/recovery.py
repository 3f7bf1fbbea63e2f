"""Settling whatever a session's previous agent left unfinished."""

from django.db import transaction

from botyard.core import leases
from sessions import extensions
from sessions.actions import approvals
from sessions.models import Session, Turn
from sessions.runtime import faults, pulse, store
from sessions.signals import session_pulsed

MAX_ATTEMPTS = 3


@transaction.atomic
def recover(session_id: int) -> Session:
    session = store.lock(session_id)
    # Whatever fails here would fail on every later attempt, and keep the session shut.
    with store.contained():
        approvals.withdraw(session.approvals.all())
    running = session.turns.filter(state=Turn.State.RUNNING)
    for turn in running:
        with store.contained():
            _settle(turn)
        if running.filter(pk=turn.pk).exists():
            store.abandon(turn, faults.CUT_OFF)
    if running or session.background:
        with store.contained():
            session_pulsed.send(Session, session=session, key="", text=pulse.IDLE)
    for errand in session.errands.filter(started=True):
        if command := extensions.errand_named(errand.name).command:
            text = f"A restart cut off {command}. Check what it did before you send it again."
            store.notice(session_id, text)
        errand.delete()
    if session.background:
        text = "A restart ended the agent's background work: " + "; ".join(session.background)
        store.notice(session_id, text)
        leases.fence(Session, session_id, background=[])
    return session


def _settle(turn: Turn) -> None:
    if turn.stopping:
        store.end(turn, Turn.State.STOPPED, "")
    elif turn.tools_ran or turn.origin == Turn.Origin.AGENT:
        store.end(turn, Turn.State.CUT, faults.CUT_OFF)
    elif turn.attempts >= MAX_ATTEMPTS:
        store.end(turn, Turn.State.FAILED, faults.GAVE_UP)
    else:
        turn.state = Turn.State.QUEUED
        turn.save(update_fields=["state"])


@transaction.atomic
def hand_over(session_id: int) -> None:
    """Tell people at once what an orderly exit cut off, and let another node take over."""
    recover(session_id)
    leases.release(Session, session_id)
