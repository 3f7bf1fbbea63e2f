"""Taking part in a session from the admin."""

from datetime import timedelta

from django.db import transaction

from access import audit
from access.audit import Actor
from botyard.core.errors import Refused
from botyard.core.text import clip, storable
from sessions.actions import approvals, sessions, turns
from sessions.models import Approval, Session, Turn, Workspace
from sessions.signals import session_noticed

ONE_READING = timedelta(minutes=10)


def note_reading(actor: Actor, session: Session) -> None:
    """A live page fetches itself again and again, which counts as one reading."""
    audit.record_once(actor, [session.tenant_id], "transcript.read", session, ONE_READING)


@transaction.atomic
def try_out(actor: Actor, workspace: Workspace) -> Session:
    """A session with no bot."""
    _require_trust(actor, workspace)
    session = sessions.open_session(workspace)
    audit.record(actor, session.tenant_id, "session.opened", session, workspace)
    return session


@transaction.atomic
def write(actor: Actor, session: Session, text: str) -> Turn:
    """The session's chat, if it has one, sees the message and then the answer."""
    _require_trust(actor, session.workspace)
    turn, _ = turns.submit(session, text, Turn.Origin.ADMIN, extras={"author": actor.name})
    audit.record(actor, session.tenant_id, "session.written", session)
    shown = f"{actor.name} wrote from the admin:\n{clip(turn.prompt, 1000)}"
    session_noticed.send(Session, session=session, text=shown)
    return turn


def answer(actor: Actor, approval: Approval, *, allowed: bool, reply: str) -> None:
    if allowed:
        _require_trust(actor, approval.session.workspace)
    if allowed and approval.kind == Approval.Kind.QUESTION and not reply:
        raise Refused("Pick an option or type an answer.")
    if not approvals.decide(actor, approval, allowed=allowed, reply=storable(reply)):
        approval.refresh_from_db()
        raise Refused(f"That request was already {approval.state} by {approval.decided_by}.")


def _require_trust(actor: Actor, workspace: Workspace) -> None:
    # This covers the machine's own CLI login too, which only a host workspace can use.
    if not workspace.sandboxed:
        actor.require_operator("direct an agent that has no sandbox")
