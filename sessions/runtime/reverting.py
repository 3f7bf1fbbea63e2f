"""Putting a session's files and conversation back as they were, and undoing that."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Max, Q

from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.actions import sessions
from sessions.confinement.snapshots import SnapshotError
from sessions.directories import overlap
from sessions.models import Errand, Session, Turn, Workspace
from sessions.runtime import errands, store
from sessions.runtime.history import snapshots_of

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner

FILES_RESTORED = "The user restored the files to another point in time. Read them anew."


@dataclass(frozen=True)
class Point:
    """A state to go to. Files with no snapshot, and a conversation of None, stay as they are."""

    files: str = ""
    conversation: str | None = None
    resume_at: str = ""
    last_turn: int = 0
    reverted: list[int] = field(default_factory=list)
    """The turns up to `last_turn` that are not part of the conversation."""


def point_before(turn: Turn, *, files: bool, conversation: bool) -> Point:
    turns = Turn.objects.filter(session=turn.session_id).order_by("pk")
    changed = turns.filter(pk__gte=turn.pk, reverted=False).exclude(files_before="").first()
    snapshot = changed.files_before if files and changed else ""
    if not conversation:
        return Point(snapshot)
    previous = turns.filter(pk__lt=turn.pk, reverted=False).exclude(checkpoint="").last()
    resume = (previous.conversation, previous.checkpoint) if previous else ("", "")
    return Point(snapshot, *resume, turn.pk - 1, _reverted(turn.session_id))


def check_quiet(session: Session) -> None:
    """Files are shared, so a revert must not pull them from under anyone.

    Later work waits for the revert's errand. The locks wait for work that began without seeing it.
    """
    root, workspaces = session.workspace.root, Workspace.objects.filter(tenant=session.tenant_id)
    sharing = [each for each in workspaces.only("path", "folder") if overlap(each.root, root)]
    live = Session.objects.filter(workspace__in=sharing).exclude(node=None)
    others = list(live.exclude(pk=session.pk).values_list("pk", flat=True))
    # One at a time: whoever stops several sessions at once may lock them in any order.
    if any(map(_at_work, others)) or errands.restoring(session):
        raise Refused("Another session is working in this directory. Try again when it is done.")
    if Errand.objects.filter(
        session__in=[session.pk, *others], name__in=extensions.stoppable(), started=True
    ).exists():
        raise Refused("A /cmd is at work in this directory. Try again when it is done.")


@transaction.atomic
def _at_work(session_id: int) -> bool:
    session = Session.objects.select_for_update(no_key=True).filter(pk=session_id).first()
    running = Turn.objects.filter(session=session_id, state=Turn.State.RUNNING)
    return bool(session and session.background) or running.exists()


async def go_to(runner: "SessionRunner", point: Point) -> tuple[list[str], list[str]]:
    """Returns the paths that were put back, and those that could not be. It leaves an undo."""
    if runner.recorder and not runner.recorder.ended.done():
        raise Refused("The agent is working. Send /stop first, or wait until it is done.")
    async with runner.between_turns():
        await runner.history.settled()
        snapshots, present = snapshots_of(runner.session.workspace), ""
        changes, stuck = [], []
        try:
            if point.files:
                await db_patiently(check_quiet, runner.session)
            await runner.end_agent()
            if point.files:
                present = await snapshots.take()
                changes = await snapshots.changed(present, point.files)
                # Stored first, so that a crash half way through can be undone too.
                await db_patiently(_move, runner.session.pk, Point(point.files), present)
                stuck = await snapshots.restore(point.files)
        except SnapshotError as error:
            raise Refused(f"The files could not be restored. {error}") from None
        await db_patiently(_move, runner.session.pk, point, present)
        if point.conversation is None:
            await db_patiently(sessions.remark, runner.session, FILES_RESTORED)
    return [path for _, path in changes if path not in stuck], stuck


@transaction.atomic
def _move(session_id: int, point: Point, present_files: str) -> None:
    session, origin = store.lock(session_id), Point(present_files)
    if point.conversation is not None:
        ended = session.turns.exclude(state__in=Turn.OPEN)
        last = ended.aggregate(last=Max("pk", default=0))["last"]
        origin = Point(
            present_files, session.conversation, session.resume_at, last, _reverted(session_id)
        )
        ended.filter(reverted=True).update(reverted=False)
        ended.filter(Q(pk__gt=point.last_turn) | Q(pk__in=point.reverted)).update(reverted=True)
        session.conversation, session.resume_at = point.conversation, point.resume_at
    session.undo = asdict(origin)
    session.save(update_fields=["conversation", "resume_at", "undo"])


def _reverted(session_id: int) -> list[int]:
    return list(
        Turn.objects.filter(session=session_id, reverted=True).values_list("pk", flat=True)
    )
