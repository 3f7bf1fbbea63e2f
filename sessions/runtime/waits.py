"""Telling people why a turn that is ready has not started."""

from collections import Counter
from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from botyard.core import membership
from sessions.actions.turns import unfinished
from sessions.models import Session, Turn
from sessions.runtime import admission, errands
from sessions.signals import session_noticed

# A shorter wait is nobody's concern.
PATIENCE_SWEEPS = 3
NO_ROOM = "The service is running all the turns that it can. Yours starts when there is room."
TENANT_FULL = "Other chats are using all the turns that may run at once. Yours starts after them."
RESTORING = "This directory's files are being restored by another chat. Your turn starts after."


class Waits:
    def __init__(self) -> None:
        self._sweeps: Counter[int] = Counter()

    def overdue(self, session_ids: Iterable[int]) -> list[int]:
        """Call once a sweep, with the sessions that have a turn queued and nothing running."""
        self._sweeps = Counter({pk: self._sweeps[pk] + 1 for pk in session_ids})
        return [pk for pk, sweeps in self._sweeps.items() if sweeps % PATIENCE_SWEEPS == 0]


@transaction.atomic
def explain(session_ids: list[int]) -> None:
    told = Turn.objects.filter(state=Turn.State.QUEUED, extras__has_key="waited")
    untold = Session.objects.filter(pk__in=session_ids).exclude(pk__in=told.values("session"))
    for session in untold.select_for_update(skip_locked=True, no_key=True):
        turns = unfinished(session.pk)
        if _ready(turns) and _hosted(session):
            tell_once(session, turns[0], RESTORING if errands.restoring(session) else NO_ROOM)


def tell_once(session: Session, turn: Turn, reason: str) -> None:
    if not (turn.quiet or turn.extras.get("waited")):
        Turn.objects.filter(pk=turn.pk).update(extras=turn.extras | {"waited": True})
        session_noticed.send(Session, session=session, text=reason)


def _ready(turns: list[Turn]) -> bool:
    """Whether the first of them could start, with no more of its message on the way."""
    now = timezone.now()
    whole = all(t.state == Turn.State.QUEUED and (t.not_before or now) <= now for t in turns)
    return whole and bool(turns)


def _hosted(session: Session) -> bool:
    """If no node could take it, `admission` says so."""
    hosts = (node.host for node in membership.with_role(admission.ROLE))
    return bool(session.node_id) or any(session.workspace.host in ("", host) for host in hosts)
