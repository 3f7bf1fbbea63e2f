"""An agent's waiting requests, as the dashboard and a session's page show them."""

from typing import Any

from django.db.models import QuerySet

from access import roles
from access.admin.scope import Scope
from bots.admin.transcript import coloured, formatted
from botyard.core.redaction import redact
from sessions.models import Approval, Session

MOST = 10


def may_direct(scope: Scope, session: Session) -> bool:
    """Whether to offer to answer it or write into it. The actions have the last word."""
    trusted = scope.operator or session.workspace.sandboxed
    return trusted and scope.allows(roles.ADMIN, session) and scope.reads(session.tenant_id)


def cards(scope: Scope, approvals: QuerySet[Approval]) -> list[dict[str, Any]]:
    """Oldest first, so that a new one never moves a button that is about to be pressed."""
    rows = approvals.select_related("session__workspace", "session__bot").order_by("pk")
    return [
        {
            "approval": approval,
            "readable": scope.reads(approval.session.tenant_id),
            "answerable": may_direct(scope, approval.session),
            "detail": _detail(approval),
        }
        for approval in rows[:MOST]
    ]


def _detail(approval: Approval) -> str:
    detail = redact(approval.detail or approval.summary)
    if approval.kind == Approval.Kind.PLAN:
        return formatted(detail)
    return coloured(detail) if detail.startswith("--- ") else detail
