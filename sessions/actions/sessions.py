from typing import Any

from django.db import transaction

from access import audit
from access.audit import Actor
from sessions import hints
from sessions.actions import turns
from sessions.models import Errand, Session, Workspace


def open_session(workspace: Workspace, **fields: Any) -> Session:
    """Nothing runs until it has a turn or an errand."""
    fields.setdefault("agent", workspace.agent)
    return Session.objects.create(tenant_id=workspace.tenant_id, workspace=workspace, **fields)


@transaction.atomic
def change(actor: Actor, session: Session, **fields: str) -> None:
    """Set its model, effort, instructions or directory, from the next turn on."""
    for name, value in fields.items():
        setattr(session, name, value)
    session.save(update_fields=list(fields))
    audit.record(actor, session.tenant_id, "session.changed", session, ", ".join(fields))


def send_errand(session: Session, name: str, **arguments: Any) -> None:
    """Have the session's node run the errand registered under this name."""
    Errand.objects.create(session=session, name=name, arguments=arguments)
    hints.ring(session, hints.ERRAND)


@transaction.atomic
def kill(actor: Actor, session: Session, *, quiet: bool = False) -> None:
    """Stop its turns and end its agent, background work included. It can still be resumed."""
    turns.stop(actor, session, quiet=quiet)
    if session.node_id:
        send_errand(session, "kill")
