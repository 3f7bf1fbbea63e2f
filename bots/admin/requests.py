"""An agent's waiting requests, as the dashboard and a session's page show them."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from access import roles
from access.admin.scope import Scope, actor_of, scope_of
from bots.admin.transcript import coloured, formatted
from botyard.core.redaction import redact
from sessions.actions import console
from sessions.models import Approval, Session

MOST = 10
WORDING = {
    Approval.Kind.TOOL: ("Allow", "Deny", "Why, if you deny it"),
    Approval.Kind.QUESTION: ("Answer", "Skip", "Or type an answer"),
    Approval.Kind.PLAN: ("Approve", "Revise", "What to revise"),
}


def may_direct(scope: Scope, session: Session) -> bool:
    """Whether to offer to answer it or write into it. The actions have the last word."""
    trusted = scope.operator or session.workspace.sandboxed
    return trusted and scope.allows(roles.ADMIN, session) and scope.reads(session.tenant_id)


def cards(request: HttpRequest, approvals: QuerySet[Approval]) -> list[dict[str, Any]]:
    """Oldest first, so that a new one never moves a button that is about to be pressed."""
    scope = scope_of(request)
    rows = approvals.select_related("session__workspace", "session__bot").order_by("pk")[:MOST]
    for session in {row.session for row in rows if scope.reads(row.session.tenant_id)}:
        console.note_reading(actor_of(request), session)
    return [
        {
            "approval": approval,
            "tenant": scope.prefix(approval.session.tenant_id),
            "wording": WORDING[Approval.Kind(approval.kind)],
            "readable": scope.reads(approval.session.tenant_id),
            "answerable": may_direct(scope, approval.session),
            "detail": _detail(approval),
        }
        for approval in rows
    ]


def _detail(approval: Approval) -> str:
    detail = redact(approval.detail or approval.summary)
    if approval.kind == Approval.Kind.PLAN:
        return formatted(detail)
    return coloured(detail) if detail.startswith("--- ") else detail
