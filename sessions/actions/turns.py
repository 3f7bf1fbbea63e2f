from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access import audit
from access.audit import Actor
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.prepared import Insert, Prepared
from botyard.core.text import count, storable
from sessions import extensions, hints
from sessions.actions.errands import send_errand
from sessions.models import Attachment, Session, Turn
from sessions.signals import session_noticed

MAX_WAITING = 50
MAX_PROMPT = 1_000_000

_insert = Insert(Turn)


@Prepared
def unfinished(session_id: int) -> QuerySet[Turn]:
    return Turn.objects.filter(session=session_id, state__in=Turn.OPEN).order_by("pk")


def submit(session: Session, prompt: str, origin: str, **fields: Any) -> tuple[Turn, list[Turn]]:
    """Queue a turn. Returns it, and the unfinished turns that are ahead of it."""
    if len(prompt) > MAX_PROMPT:
        raise Refused(f"That is over {MAX_PROMPT:,} characters; send it as a file instead.")
    ahead = unfinished(session.pk)
    if sum(turn.state in Turn.WAITING for turn in ahead) >= MAX_WAITING:
        raise Refused(
            f"{MAX_WAITING} messages are already waiting, so this one was not accepted. "
            "Send it again when they have run, or /stop."
        )
    _insert(turn := Turn(session=session, prompt=storable(prompt), origin=origin, **fields))
    hints.ring(session)
    return turn, ahead


@transaction.atomic
def prepared(turn: Turn) -> bool:
    """Let a turn that was holding its place run, as it now stands. False if it was dropped."""
    ready = Turn.objects.filter(pk=turn.pk, state=Turn.State.PREPARING).update(
        state=Turn.State.QUEUED,
        prompt=storable(turn.prompt),
        extras=turn.extras,
        has_attachments=turn.attachments.exists(),
    )
    if ready:
        hints.ring(turn.session)
    return bool(ready)


@transaction.atomic
def drop(session: Session, which: QuerySet[Turn] | None = None) -> int:
    """Give up turns that have not started. Telling their senders is up to the caller."""
    _lock(session)
    waiting = (session.turns.all() if which is None else which).filter(state__in=Turn.WAITING)
    Attachment.objects.filter(turn__in=waiting).delete()
    dropped = waiting.update(state=Turn.State.DROPPED, ended_at=timezone.now())
    if dropped and which is not None:
        hints.ring(session)
    return dropped


@transaction.atomic
def stop(
    actor: Actor, session: Session, which: QuerySet[Turn] | None = None, *, quiet: bool = False
) -> bool:
    """Interrupt what runs and drop what waits, and say so. False if there was nothing."""
    dropped = drop(session, which)
    running = (session.turns.all() if which is None else which).filter(state=Turn.State.RUNNING)
    if ids := list(running.values_list("pk", flat=True)):
        running.update(stopping=True, **({"quiet": True} if quiet else {}))
        doorbell.ring(hints.STOP, session.pk, ids)
    errands = which is None and _stop_errands(session)
    if not (ids or dropped or errands):
        return False
    audit.record(actor, session.tenant_id, "session.stopped", session)
    if not quiet:
        text = (
            f"Stopped, and dropped {count(dropped, 'waiting message')}." if dropped else "Stopped."
        )
        session_noticed.send(Session, session=session, text=text, urgent=True)
    return True


def _stop_errands(session: Session) -> bool:
    stoppable = session.errands.filter(name__in=extensions.stoppable())
    dropped, _ = stoppable.filter(started=False).delete()
    if last := stoppable.last():
        send_errand(session, "stop", up_to=last.pk)
    return bool(dropped or last)


def _lock(session: Session) -> None:
    """Keeps the session's node from starting a turn while this transaction looks at them."""
    lock_row(Session, session.pk)
