from django.db import transaction
from django.db.models import QuerySet

from access import audit
from access.audit import Actor
from botyard.core.doorbell import doorbell
from sessions import hints
from sessions.models import Approval, Session
from sessions.signals import approval_changed


@transaction.atomic
def decide(
    actor: Actor, approval: Approval, *, allowed: bool, reply: str = "", for_session: bool = False
) -> bool:
    """False if it was already settled. The caller has checked that the actor may answer."""
    session = Session.objects.select_for_update(no_key=True).get(pk=approval.session_id)
    state = Approval.State.ALLOWED if allowed else Approval.State.DENIED
    if not settle(actor, approval, state, reply):
        return False
    if allowed and for_session and approval.grant:
        session.granted.append(approval.grant)
        session.save(update_fields=["granted"])
        audit.record(actor, session.tenant_id, "session.granted", session, approval.tool)
    return True


@transaction.atomic
def settle(actor: Actor, approval: Approval, state: str, reply: str = "") -> bool:
    pending = Approval.objects.filter(pk=approval.pk, state=Approval.State.PENDING)
    if not pending.update(state=state, reply=reply, decided_by=actor.name[:255]):
        return False
    approval.state, approval.reply, approval.decided_by = state, reply, actor.name
    session = approval.session
    # Without the summary: more people may read the audit trail than may read transcripts.
    what = f"{approval.tool or approval.kind} in {session}"
    audit.record(actor, session.tenant_id, f"approval.{state}", approval, what)
    approval_changed.send(Approval, approval=approval)
    doorbell.ring(hints.DECIDED, session.pk)
    return True


def withdraw(approvals: QuerySet[Approval]) -> None:
    for approval in approvals.filter(state=Approval.State.PENDING):
        settle(audit.BOTYARD, approval, Approval.State.WITHDRAWN)
