from typing import Any

from django.db import transaction
from django.db.models import TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from access import audit
from access.audit import Actor
from sessions.actions import turns
from sessions.actions.errands import send_errand
from sessions.models import Session, Workspace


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


def remark(session: Session, text: str) -> None:
    """Tell the agent something along with its next prompt."""
    longer = Concat("remark", Value(f"[{text}]\n"), output_field=TextField())
    Session.objects.filter(pk=session.pk).update(remark=longer)


@transaction.atomic
def kill(actor: Actor, session: Session, *, quiet: bool = False) -> None:
    """Stop its turns and end its agent, background work included. It can still be resumed."""
    turns.stop(actor, session, quiet=quiet)
    if session.node_id:
        send_errand(session, "kill")


@transaction.atomic
def revive(actor: Actor, session: Session) -> None:
    """It counts as active from now, so that it is not closed again for being idle."""
    session.active_at = timezone.now()
    session.save(update_fields=["active_at"])
    audit.record(actor, session.tenant_id, "session.resumed", session)
