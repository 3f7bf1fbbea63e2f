"""Which sessions without a node this one takes, and telling people when no node can."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping

from django.conf import settings
from django.db import transaction

from botyard.core import leases, membership, memory
from sessions.models import Session, Turn, Workspace
from sessions.runtime.slots import has_room
from sessions.signals import session_noticed

ROLE = "sessions"
# A restart is over sooner, and is nobody's concern.
ABSENT_SECONDS = 5
HOST_DOWN = (
    "The machine that runs this workspace is down. "
    "Your messages are kept, and will run when it is back."
)

_admitting = threading.Lock()


def admit(session_ids: Collection[int]) -> list[int]:
    """Acquire those that this node can reach and has room for."""
    if not settings.CLUSTERED:
        # Nobody else could take them, so they wait here for a slot.
        return [pk for pk in session_ids if _acquire(pk)]
    admitted = []
    with _admitting:
        working = _working()
        reachable = Session.objects.filter(workspace__host__in=("", settings.HOST_NAME))
        waiting = reachable.filter(pk__in=session_ids, node=None).order_by("active_at")
        for pk, tenant_id, workspace_id in waiting.values_list("pk", "tenant", "workspace"):
            if not has_room(working, tenant_id, settings.MAX_SESSIONS):
                continue
            if working and memory.is_short():
                break
            if _pin(workspace_id) and _acquire(pk):
                working[tenant_id] += 1
                admitted.append(pk)
    return admitted


def _acquire(session_id: int) -> bool:
    return leases.acquire(Session.objects.filter(pk=session_id), stranded=False)


def _working() -> Counter[int]:
    """How many sessions of each tenant have work here. Idle ones make way when they must."""
    unfinished = Turn.objects.filter(state__in=Turn.OPEN).values("session")
    return Counter(leases.held(Session).filter(pk__in=unfinished).values_list("tenant", flat=True))


def _pin(workspace_id: int) -> bool:
    """Without shared storage, a workspace belongs to the first host that writes to it."""
    if settings.DATA_DIR != settings.HOME:
        return True
    workspace = Workspace.objects.filter(pk=workspace_id)
    if not leases.holder.draining:
        workspace.filter(host="").update(host=settings.HOST_NAME)
    return workspace.filter(host=settings.HOST_NAME).exists()


class Absences:
    """How long each host that has work waiting has had no node to do it."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}

    def report(self, waiting: Mapping[int, str]) -> None:
        """`waiting` has the host of each session with work and no node."""
        now = time.monotonic()
        present = {node.host for node in membership.with_role(ROLE)} if waiting else set()
        absent = set(waiting.values()) - (present and present | {""})
        self._since = {host: self._since.get(host, now) for host in absent}
        down = {host for host, since in self._since.items() if now - since > ABSENT_SECONDS}
        if stranded := [pk for pk, host in waiting.items() if host in down]:
            _tell_once(stranded)


@transaction.atomic
def _tell_once(session_ids: list[int]) -> None:
    untold = Session.objects.filter(pk__in=session_ids, node=None, stranded=False)
    for session in untold.select_for_update(skip_locked=True, no_key=True):
        session.stranded = True
        session.save(update_fields=["stranded"])
        session_noticed.send(Session, session=session, text=HOST_DOWN)
