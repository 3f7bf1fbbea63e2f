"""All the sessions that this node holds."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from django.conf import settings

from botyard.core import leases, memory
from botyard.core.concurrency import Tasks
from botyard.core.db import db, db_patiently
from botyard.core.doorbell import doorbell
from botyard.core.placement import Placer
from sessions import hints, tasks
from sessions.confinement.gateway import Gateway
from sessions.models import Errand, Session, Turn
from sessions.runtime import admission, faults, recovery, waits
from sessions.runtime.runner import SessionRunner
from sessions.runtime.slots import Slots


@dataclass(frozen=True, slots=True)
class Survey:
    held: dict[int, datetime]
    """The sessions here, and when each one's workspace last changed."""
    turns: list[tuple[int, int, str, bool]]
    """For each unfinished turn here: its session, its id, its state and whether to stop it."""
    errands: set[int]
    unowned: dict[int, str]
    """Sessions with work and no node, and the host of each one's workspace."""


class SessionHost:
    def __init__(self, placer: Placer, *, hosting: bool = True) -> None:
        """A node that is not `hosting` only places the sessions that its bots start."""
        self.runners: dict[int, SessionRunner] = {}
        self._placer = placer
        self._hosting = hosting
        self._gateway = Gateway()
        self._slots = Slots(settings.MAX_SESSIONS)
        self._tasks = Tasks()
        self._running: dict[int, asyncio.Task[None]] = {}
        self._absences = admission.Absences()
        self._waits = waits.Waits()
        self._adrift: set[tuple[int, int]] = set()
        self._draining = False

    async def start(self) -> None:
        if self._hosting:
            await self._gateway.start()
        doorbell.listen(hints.UNOWNED, self._place)
        doorbell.listen(tasks.ACQUIRED, self._host)
        doorbell.listen(hints.WORK, partial(self._tell, SessionRunner.wake))
        doorbell.listen(hints.ERRAND, partial(self._tell, _look_for_errands))
        doorbell.listen(hints.STOP, partial(self._tell, SessionRunner.stop))
        doorbell.listen(hints.DECIDED, partial(self._tell, lambda each: each.overseer.decided()))

    async def sweep(self) -> None:
        known = dict(self._running)
        survey = await db(_survey)
        for session_id in known.keys() - survey.held.keys():
            if not known[session_id].cancelling():
                known[session_id].cancel()
        for session_id, changed_at in survey.held.items():
            if session_id not in known:
                self._host(session_id)
            self._tell(SessionRunner.check_terms, session_id, changed_at)
        for session_id in survey.errands:
            self._tell(_look_for_errands, session_id)
        await self._explain_waits(survey)
        for session_id, turn_id, state, stopping in survey.turns:
            if stopping:
                self._tell(SessionRunner.stop, session_id, [turn_id])
            elif state == Turn.State.QUEUED:
                self._tell(SessionRunner.wake, session_id)
        for runner in self.runners.values():
            runner.show_pulse()
        self._end_stalled()
        self._recover_adrift(survey)
        self._evict()
        if self._hosting and survey.unowned:
            for session_id in await db(admission.admit, survey.unowned):
                self._host(session_id)
        if settings.CLUSTERED:
            await db(self._absences.report, survey.unowned)

    def drain(self) -> bool:
        """Start no more turns, and say whether every session has been let go."""
        self._draining = True
        for runner in self.runners.values():
            runner.leave()
        return not self._tasks

    async def close(self) -> None:
        self._draining = True
        await self._tasks.close()
        await self._gateway.stop()

    def _tell(self, method: Callable[..., None], session_id: int, *args: object) -> bool:
        if runner := self.runners.get(session_id):
            method(runner, *args)
        return runner is not None

    def _place(self, session_id: int, host: str) -> bool:
        queue = tasks.queue_for(host if settings.CLUSTERED else "")
        if not self._tell(SessionRunner.wake, session_id):
            self._placer.place(tasks.start_session, session_id, queue)
        return True

    def _host(self, session_id: int) -> bool:
        if session_id not in self._running:
            task = self._running[session_id] = self._tasks.spawn(self._run(session_id))
            task.add_done_callback(lambda _: self._running.pop(session_id))
        return True

    async def _run(self, session_id: int) -> None:
        try:
            session = await db_patiently(recovery.recover, session_id)
            if not self._draining:
                runner = SessionRunner(session, self._gateway, self._slots)
                self.runners[session_id] = runner
                await runner.run()
        finally:
            self.runners.pop(session_id, None)
            with suppress(leases.LeaseLost):
                leases.holder.check()
                await db(recovery.hand_over, session_id)

    async def _explain_waits(self, survey: Survey) -> None:
        """Before the sweep wakes them, since one that is looking at its queue seems busy."""
        queued = {pk for pk, _, state, _ in survey.turns if state == Turn.State.QUEUED}
        queued -= {pk for pk, runner in self.runners.items() if runner.busy}
        if overdue := self._waits.overdue([*queued, *survey.unowned]):
            await db(waits.explain, overdue)

    def _end_stalled(self) -> None:
        cutoff = time.monotonic() - settings.STALL_SECONDS
        for runner in self.runners.values():
            recorder = runner.recorder
            if recorder and recorder.heard_at < cutoff and not runner.overseer.waiting:
                runner.give_up(faults.STALLED.format(minutes=-(-settings.STALL_SECONDS // 60)))

    def _recover_adrift(self, survey: Survey) -> None:
        """A commit that seemed to fail may have started a turn which no runner knows of."""
        adrift = {
            (session_id, turn_id)
            for session_id, turn_id, state, _ in survey.turns
            if state == Turn.State.RUNNING
            and session_id in self.runners
            and not self.runners[session_id].busy
        }
        # Seen once, it may merely have ended since the survey.
        for session_id, _ in adrift & self._adrift:
            self.runners[session_id].leave()
        self._adrift = adrift

    def _evict(self) -> None:
        idle = [each for each in self.runners.values() if _is_idle(each)]
        idle.sort(key=lambda runner: runner.used_at)
        surplus = len(self.runners) - settings.MAX_SESSIONS
        if idle and memory.is_short():
            # One a sweep, since what it frees takes a moment to show.
            surplus = max(surplus, 1)
        cutoff = time.monotonic() - settings.IDLE_SECONDS
        for rank, runner in enumerate(idle):
            if rank < surplus or runner.used_at < cutoff:
                runner.leave()


def _is_idle(runner: SessionRunner) -> bool:
    return not (runner.busy or runner.background or runner.queued)


def _look_for_errands(runner: SessionRunner) -> None:
    runner.errands.look()


def _survey() -> Survey:
    here = leases.holder.node_id
    turns, errands, unowned = [], set(), {}
    where = ("session", "session__node", "session__workspace__host")
    unfinished = Turn.objects.filter(state__in=[Turn.State.QUEUED, Turn.State.RUNNING])
    for session_id, node_id, host, turn_id, state, stopping in unfinished.values_list(
        *where, "pk", "state", "stopping"
    ):
        if node_id == here:
            turns.append((session_id, turn_id, state, stopping))
        elif node_id is None:
            unowned[session_id] = host
    for session_id, node_id, host, started in Errand.objects.values_list(*where, "started"):
        if node_id == here and not started:
            errands.add(session_id)
        elif node_id is None:
            unowned[session_id] = host
    held = dict(leases.held(Session).values_list("pk", "workspace__updated_at"))
    return Survey(held, turns, errands, unowned)
