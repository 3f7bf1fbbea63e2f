"""Running a session's errands, beside whatever turn is in progress."""

from typing import TYPE_CHECKING

from django.db import transaction

from botyard.core.concurrency import Tasks
from botyard.core.db import db_patiently
from botyard.core.leases import LeaseLost
from sessions import extensions
from sessions.models import Errand
from sessions.runtime import faults, store

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner


class Errands:
    def __init__(self, runner: "SessionRunner") -> None:
        self._runner = runner
        self._ordered, self._stoppable, self._others = Tasks(), Tasks(), Tasks()

    def __bool__(self) -> bool:
        return bool(self._ordered or self._stoppable or self._others)

    def look(self) -> None:
        self._ordered.spawn(self._start_waiting())

    async def settled(self) -> None:
        """Wait for those that the next turn must come after."""
        await self._ordered.wait()

    async def finished(self) -> None:
        for tasks in (self._ordered, self._stoppable, self._others):
            await tasks.wait()

    async def stop(self) -> None:
        await self._stoppable.close()
        await db_patiently(_forget_stopped, self._runner.session.pk)

    async def close(self) -> None:
        for tasks in (self._ordered, self._stoppable, self._others):
            await tasks.close()

    async def _start_waiting(self) -> None:
        for errand in await db_patiently(_take, self._runner.session.pk):
            spec = extensions.errands[errand.name]
            if spec.ordered:
                await self._perform(spec, errand)
            else:
                (self._stoppable if spec.stoppable else self._others).spawn(
                    self._perform(spec, errand)
                )

    async def _perform(self, spec: extensions.ErrandSpec, errand: Errand) -> None:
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
    waiting = store.lock(session_id).errands.filter(started=False)
    if errands := list(waiting.order_by("pk")):
        waiting.filter(pk__in=[errand.pk for errand in errands]).update(started=True)
    return errands


def _forget_stopped(session_id: int) -> None:
    Errand.objects.filter(
        session=session_id, started=True, name__in=extensions.stoppable()
    ).delete()


@extensions.errand("kill", ordered=True, command=False)
async def kill(runner: "SessionRunner") -> None:
    await runner.end_agent()


@extensions.errand("stop", ordered=True, command=False)
async def stop(runner: "SessionRunner") -> None:
    await runner.errands.stop()
