"""Running a session's errands, beside whatever turn is in progress."""

import asyncio
from contextlib import nullcontext
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Q, QuerySet

from botyard.core.concurrency import Tasks
from botyard.core.db import db_patiently
from botyard.core.leases import LeaseLost
from botyard.core.prepared import Prepared
from sessions import extensions
from sessions.directories import overlap
from sessions.models import Errand, Session, Workspace
from sessions.runtime import faults, store

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner


class Errands:
    def __init__(self, runner: "SessionRunner") -> None:
        self._runner = runner
        self._tasks = Tasks()
        self._stoppable: dict[int, asyncio.Task[None]] = {}
        self._taking, self._line = asyncio.Lock(), asyncio.Lock()
        self._taken: set[int] = set()
        self._open = True

    def __bool__(self) -> bool:
        return bool(self._tasks)

    def look(self) -> None:
        if self._open:
            self._tasks.spawn(self._start_waiting())

    async def finish(self) -> None:
        """Wait for those in hand. Later ones are left for whoever hosts the session next."""
        await self._tasks.wait()
        self._open = False

    async def close(self) -> None:
        self._open = False
        await self._tasks.close()

    async def stop(self, up_to: int) -> None:
        stopped = {pk: task for pk, task in self._stoppable.items() if pk <= up_to}
        for task in stopped.values():
            task.cancel()
        await asyncio.gather(*stopped.values(), return_exceptions=True)
        await db_patiently(Errand.objects.filter(pk__in=list(stopped)).delete)

    async def _start_waiting(self) -> None:
        async with self._taking:
            for errand in await db_patiently(_take, self._runner.session.pk):
                if errand.pk not in self._taken:
                    self._taken.add(errand.pk)
                    self._start(errand)

    def _start(self, errand: Errand) -> None:
        spec = extensions.errand_named(errand.name)
        task = self._tasks.spawn(self._perform(spec, errand))
        if spec.stoppable:
            self._stoppable[errand.pk] = task
            task.add_done_callback(lambda _: self._stoppable.pop(errand.pk))

    async def _perform(self, spec: extensions.ErrandSpec, errand: Errand) -> None:
        async with nullcontext() if spec.urgent else self._line:
            if spec.ordered:
                await self._work(spec, errand)
                self._runner.wake()
                return
        await self._work(spec, errand)

    async def _work(self, spec: extensions.ErrandSpec, errand: Errand) -> None:
        try:
            await spec.work(self._runner, **errand.arguments)
        except LeaseLost:
            raise
        except Exception as error:
            await db_patiently(store.notice, errand.session_id, faults.describe(error))
        await db_patiently(Errand.objects.filter(pk=errand.pk).delete)
        self._runner.touch()


@transaction.atomic
def _take(session_id: int) -> list[Errand]:
    """Started ones are included: a commit that seemed to fail may have marked them."""
    errands = list(store.lock(session_id).errands.order_by("pk"))
    if fresh := [errand.pk for errand in errands if not errand.started]:
        Errand.objects.filter(pk__in=fresh).update(started=True)
    return errands


@Prepared
def _own_or_started(session_id: int) -> QuerySet[Errand]:
    return Errand.objects.filter(Q(session=session_id) | Q(started=True))


def hold_back(session: Session) -> bool:
    """Whether an errand must end before the session's next turn may start."""
    return any(
        extensions.errand_named(errand.name).ordered
        if errand.session_id == session.pk
        else _restores(errand, session)
        for errand in _own_or_started(session.pk)
    )


def restoring(session: Session) -> bool:
    """Whether another session is putting back files that this one can reach."""
    others = Errand.objects.filter(started=True).exclude(session=session)
    return any(_restores(errand, session) for errand in others)


def _restores(errand: Errand, session: Session) -> bool:
    if not extensions.errand_named(errand.name).exclusive:
        return False
    # One whose node has died is no longer at work.
    theirs = Workspace.objects.filter(sessions=errand.session_id, sessions__node__isnull=False)
    return any(overlap(each.root, session.workspace.root) for each in theirs)


@extensions.errand("kill", ordered=True, urgent=True, command=False)
async def kill(runner: "SessionRunner") -> None:
    await runner.end_agent(quiet=True)


@extensions.errand("stop", ordered=True, urgent=True, command=False)
async def stop(runner: "SessionRunner", up_to: int) -> None:
    await runner.errands.stop(up_to)
