"""One session on the node that holds it: its turns in order, asked for or autonomous."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime

from django.db import transaction

from botyard.core import leases
from botyard.core.concurrency import Tasks, Wakeup
from botyard.core.db import db_patiently
from sessions.agents import events
from sessions.agents.protocol import AgentError
from sessions.confinement.gateway import Gateway
from sessions.ledger.meter import Payer, SessionMeter
from sessions.models import Session, Turn
from sessions.models.workspaces import PROVIDERS
from sessions.runtime import blueprint, faults, process, queue, store
from sessions.runtime.errands import Errands
from sessions.runtime.history import History
from sessions.runtime.keeper import Keeper
from sessions.runtime.overseer import Overseer
from sessions.runtime.prompts import prompt_for
from sessions.runtime.pulse import Pulse
from sessions.runtime.recorder import Recorder
from sessions.runtime.slots import Slots

INTERRUPT_SECONDS = 5


class SessionRunner:
    def __init__(self, session: Session, gateway: Gateway, slots: Slots) -> None:
        self.session = session
        """As it stood when the last turn began."""
        self.gateway = gateway
        self.used_at = time.monotonic()
        self.queued = False
        """Whether it is waiting for the node or its tenant to have room for its turn."""
        self._slots = slots
        self._tasks = Tasks()
        self.errands, self.history, self._pulse = Errands(self), History(), Pulse()
        self.overseer = Overseer(session.pk, lambda: self.recorder, self.history, self._tasks)
        self._meter = SessionMeter(self._payer)
        self._keeper = Keeper(self, self._meter)
        self._wakeup = Wakeup()
        self._between_turns = asyncio.Lock()
        self._asked: Recorder | None = None
        self._autonomous: Recorder | None = None
        self._checked: datetime | None = None
        self._person_id: int | None = None
        self._leaving = False

    @property
    def recorder(self) -> Recorder | None:
        """That of the turn which the agent is on. One that we sent waits for one that it began."""
        own = self._autonomous
        return own if own and not own.ended.done() else self._asked

    @property
    def background(self) -> tuple[str, ...]:
        return self._keeper.background

    @property
    def busy(self) -> bool:
        return bool(self._tasks or self.errands or self._between_turns.locked())

    async def run(self) -> None:
        """Play turns until `leave`."""
        try:
            self.errands.look()
            while not self._leaving:
                self.queued = True
                again_in = await self._next_turn()
                self.queued = again_in is not None
                await self._wakeup.wait(again_in)
            await self._tasks.wait()
            await self.errands.finish()
            await self.history.settled()
        finally:
            for part in (self.errands, self._keeper, self._tasks, self.history):
                await part.close()

    def wake(self) -> None:
        self._wakeup.set()

    def leave(self) -> None:
        """Finish what is running, and start nothing more."""
        self._leaving = True
        self._wakeup.set()

    async def reread(self) -> Session:
        """The session as it stands now, with its workspace."""
        return await db_patiently(transaction.atomic(store.lock), self.session.pk)

    def touch(self) -> None:
        self.used_at = time.monotonic()

    def show_pulse(self) -> None:
        doing = "Waiting for an answer" if self.overseer.waiting else "Working"
        heard = self.recorder and not self.recorder.turn.quiet
        if news := self._pulse.news(doing if heard else "", self.background):
            self._tasks.spawn(db_patiently(store.pulse, self.session.pk, *news))

    def stop(self, turn_ids: Sequence[int]) -> None:
        for recorder in (self._autonomous, self._asked):
            if recorder and recorder.turn.pk in turn_ids and not recorder.turn.stopping:
                recorder.turn.stopping = True
                self._tasks.spawn(self._interrupt(recorder))

    def check_terms(self, changed_at: datetime) -> None:
        """A workspace's limits and key bind at once. Its other settings wait for the next turn."""
        plan = self._keeper.plan
        if plan and changed_at not in (plan.session.workspace.updated_at, self._checked):
            self._checked = changed_at
            self._tasks.spawn(self._enforce_terms(plan))

    def give_up(self, notice: str) -> None:
        self._tasks.spawn(self.end_agent(Turn.State.CUT, notice))

    @asynccontextmanager
    async def between_turns(self) -> AsyncIterator[None]:
        """Wait for the turn in progress, and hold back the next."""
        async with self._between_turns:
            if self._autonomous:
                await asyncio.wait([self._autonomous.ended])
            yield

    async def ensure_agent(self) -> process.Process:
        return await self._keeper.ensure()

    async def end_agent(
        self, state: str = Turn.State.STOPPED, notice: str = "", *, quiet: bool = False
    ) -> None:
        """End the process, and any turn that it was on. The next turn starts another."""
        for recorder in filter(None, (self._autonomous, self._asked)):
            recorder.abort(state, notice)
        await self._keeper.end(quiet=quiet)

    async def take(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted) and event.autonomous:
            turn = await db_patiently(queue.begin_autonomous, self.session.pk, self._person_id)
            self._autonomous = self._record(turn)
            self._tasks.spawn(self._conclude(self._autonomous))
        if self.recorder:
            self.recorder.take(event)

    async def _next_turn(self) -> float | None:
        async with self._slots.hold(self.session.tenant_id), self.between_turns():
            if self._leaving:
                return 0
            try:
                upcoming = await db_patiently(queue.begin, self.session.pk)
            except leases.LeaseLost:
                raise
            except Exception as error:
                await db_patiently(queue.abandon_next, self.session.pk, faults.describe(error))
                return 0
            if turn := upcoming.turn:
                self.session, self._person_id = turn.session, turn.person_id
                self._asked = self._record(turn)
                try:
                    await self._send(self._asked)
                    await self._conclude(self._asked)
                finally:
                    await self._asked.close()
                    self._asked = None
            return upcoming.again_in

    def _record(self, turn: Turn) -> Recorder:
        self._pulse.begin(turn.pk)
        return Recorder(turn)

    async def _send(self, recorder: Recorder) -> None:
        turn = recorder.turn
        try:
            await self._end_outdated()
            if recorder.ended.done():
                return
            running = await self.ensure_agent()
            prompt = await prompt_for(turn, running.agent, running.launcher.place.shared)
            self._meter.refusal = ""
            if turn.stopping or recorder.ended.done():
                recorder.abort(Turn.State.STOPPED)
            elif turn.mode == Turn.Mode.COMPACT:
                await running.agent.compact()
            else:
                await running.agent.send(prompt)
                await self._meter.look_ahead()
        except leases.LeaseLost:
            raise
        except Exception as error:
            if not recorder.ended.done():
                recorder.abort(Turn.State.FAILED, faults.describe(error))

    async def _end_outdated(self) -> None:
        plan = self._keeper.plan
        if plan and plan.fingerprint != blueprint.fingerprint(self.session):
            if self._autonomous:
                self._autonomous.abort(Turn.State.CUT, faults.NEW_TERMS)
            await self._keeper.end()

    async def _enforce_terms(self, plan: blueprint.Blueprint) -> None:
        if not await db_patiently(blueprint.still_allowed, plan) and self._keeper.plan is plan:
            await self.end_agent(Turn.State.CUT, faults.NEW_TERMS)

    async def _conclude(self, recorder: Recorder) -> None:
        try:
            await asyncio.wait([recorder.ended])
            self.history.after(recorder.turn)
            if running := self._keeper.process:
                await running.recorded()  # So that whatever reports the turn has its whole cost.
            await recorder.finish(self._meter.refusal)
            self.touch()
        finally:
            await recorder.close()

    async def _interrupt(self, recorder: Recorder) -> None:
        if running := self._keeper.process:
            with suppress(TimeoutError, AgentError):
                async with asyncio.timeout(INTERRUPT_SECONDS):
                    await running.agent.interrupt()
                    await asyncio.wait([recorder.ended])
        if not recorder.ended.done():
            await self.end_agent()

    def _payer(self) -> Payer:
        session, turn = self.session, self.recorder.turn if self.recorder else None
        return Payer(
            tenant_id=session.tenant_id,
            bot_id=session.bot_id,
            person_id=self._person_id,
            session_id=session.pk,
            turn_id=turn.pk if turn else None,
            autonomous=turn.autonomous if turn else True,
            provider=PROVIDERS[session.agent],
        )
