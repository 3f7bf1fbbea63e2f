"""Taking a session's next turn from its queue."""

from dataclasses import dataclass
from itertools import takewhile

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access.models import Tenant
from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.prepared import Prepared
from botyard.core.text import one_line
from sessions.actions.turns import unfinished
from sessions.models import Attachment, Session, Turn
from sessions.runtime import errands, store, waits
from sessions.signals import turn_starting

RETRY_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Next:
    turn: Turn | None = None
    again_in: float | None = None
    """When to look again without being woken."""


@transaction.atomic
def begin(session_id: int) -> Next:
    session = store.lock(session_id)
    waiting = [turn for turn in unfinished(session_id) if turn.state in Turn.WAITING]
    batch = _batch(waiting)
    if not batch or errands.hold_back(session):
        return Next()
    if more_until := batch[-1].not_before:
        if any(turn.state == Turn.State.PREPARING for turn in waiting[len(batch) :][:1]):
            return Next()
        if (pause := (more_until - timezone.now()).total_seconds()) > 0:
            return Next(again_in=pause)
    if _tenant_is_full(session.tenant):
        waits.tell_once(session, batch[0], waits.TENANT_FULL)
        return Next(again_in=RETRY_SECONDS)
    turn = _start(session, batch)
    if not session.title and turn.prompt and not turn.quiet:
        session.title = one_line(turn.prompt, 100)
        session.save(update_fields=["title"])
    again_in = 0 if len(waiting) > len(batch) else None
    try:
        turn_starting.send(Turn, turn=turn)
    except Refused as refusal:
        store.end(turn, Turn.State.FAILED, str(refusal))
        return Next(again_in=again_in)
    return Next(turn, again_in)


@transaction.atomic
def abandon_next(session_id: int, notice: str) -> None:
    """Give up the turn that `begin` failed on, so that it does not block the rest for ever."""
    if turn := store.lock(session_id).turns.filter(state=Turn.State.QUEUED).first():
        store.abandon(turn, notice)


def _batch(waiting: list[Turn]) -> list[Turn]:
    """The first turn, and the plain messages from the same person that follow it."""
    ready = list(takewhile(lambda turn: turn.state == Turn.State.QUEUED, waiting))
    if not ready or not _plain(ready[0]):
        return ready[:1]
    return list(
        takewhile(lambda turn: _plain(turn) and turn.person_id == ready[0].person_id, ready)
    )


def _plain(turn: Turn) -> bool:
    special = turn.skill or turn.quiet or turn.mode != Turn.Mode.PROMPT
    return turn.origin == Turn.Origin.CHAT and not special


def _tenant_is_full(tenant: Tenant) -> bool:
    if tenant.max_turns is None:
        return False
    lock_row(Tenant, tenant.pk)
    running = Turn.objects.filter(
        state=Turn.State.RUNNING, session__tenant=tenant, session__node__in=leases.live_nodes()
    )
    return running.count() >= tenant.max_turns


@Prepared
def _row(turn_id: int) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn_id)


def _start(session: Session, batch: list[Turn]) -> Turn:
    turn, *rest = batch
    turn.session = session
    changed = ["state", "started_at", "attempts"]
    if session.remark and turn.mode != Turn.Mode.COMPACT and not turn.skill:
        turn.preamble, session.remark = f"{session.remark}\n\n{turn.preamble}".strip(), ""
        session.save(update_fields=["remark"])
        changed.append("preamble")
    if rest:
        said = [each for each in batch if each.prompt]
        turn.prompt = "".join(each.prompt + each.separator for each in said).rstrip("\n")
        turn.extras = {key: value for each in batch for key, value in each.extras.items()}
        turn.has_attachments = any(each.has_attachments for each in batch)
        changed += ["prompt", "extras", "has_attachments"]
        Attachment.objects.filter(turn__in=rest).update(turn=turn)
        Turn.objects.filter(pk__in=[each.pk for each in rest]).delete()
    turn.state, turn.started_at = Turn.State.RUNNING, timezone.now()
    turn.attempts += 1
    _row.update(turn.pk, **{name: getattr(turn, name) for name in changed})
    return turn


@transaction.atomic
def begin_autonomous(session_id: int, person_id: int | None) -> Turn:
    """Record a turn that the agent began by itself, on behalf of whoever spoke last."""
    session: Session = store.lock(session_id)
    return session.turns.create(
        origin=Turn.Origin.AGENT,
        person_id=person_id,
        state=Turn.State.RUNNING,
        started_at=timezone.now(),
        attempts=1,
    )
