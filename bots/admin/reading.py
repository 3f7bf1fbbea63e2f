"""Who may see what was said, outside a transcript's own page, and the record that they did."""

from collections.abc import Iterable
from datetime import timedelta

from django.http import HttpRequest

from access import audit
from access.admin.scope import actor_of, scope_of
from sessions.models import Session

ONE_GLANCE = timedelta(days=1)
"""A dashboard may be left open all day, and shows many sessions."""


def titles(request: HttpRequest, sessions: Iterable[Session]) -> dict[int, str]:
    """What to call each session. A title is the first words of a prompt."""
    scope, names, read = scope_of(request), {}, set()
    for session in sessions:
        if session.title and scope.reads(session.tenant_id):
            names[session.pk] = session.title
            read.add(session.tenant_id)
        else:
            names[session.pk] = str(session)
    audit.record_once(actor_of(request), read, "titles.read", "Sessions", ONE_GLANCE)
    return names
