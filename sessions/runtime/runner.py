"""One session on the node that holds it: its turns in order, and the agent that plays them."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from django.db import transaction

from botyard.core import leases
from botyard.core.concurrency import Tasks, Wakeup
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.text import one_line, storable
from sessions.agents import events
from sessions.agents.protocol import AgentError, Tool, ToolRefused
from sessions.confinement.gateway import Gateway
from sessions.extensions import ToolSpec
from sessions.ledger.meter import Payer, SessionMeter
from sessions.models import Session, Turn
from sessions.models.workspaces import PROVIDERS
from sessions.runtime import blueprint, faults, process, queue, store
from sessions.runtime.errands import Errands
from sessions.runtime.history import History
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
        self.process: process.Process | None = None
        self.background: tuple[str, ...] = ()
        self.used_at = time.monotonic()
        self.queued = False
        """Whether it is waiting for the node or its tenant to have room for its turn."""
        self._slots = slots
        self._tasks, self._reader = Tasks(), Tasks()
        self.errands, self.history, self._pulse = Errands(self), History(), Pulse()
        self.overseer = Overseer(session.pk, lambda: self.recorder, self.history, self._tasks)
        self._meter = SessionMeter(self._payer)
        self._wakeup = Wakeup()
        self._between_turns, self._launching = asyncio.Lock(), asyncio.Lock()
        self._asked: Recorder | None = None
        self._autonomous: Recorder | None = None
        self._preparing: asyncio.Timeout | None = None
        self._person_id: int | None = None
        self._leaving = False

    @property
    def recorder(self) -> Recorder | None:
        """That of the turn which the agent is on. One that we sent waits for one that it began."""
        return self._autonomous or self._asked

    @property
    def busy(self) -> bool:
        return bool(self.recorder or self.errands or self._between_turns.locked())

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
            await self.errands.finished()
            await self.history.settled()
        finally:
            for part in (self._reader, self.errands, self._tasks, self.history):
                await part.close()
            if self.process:
                await self.process.close()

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
        async with self._launching:
            if not self.process:
                plan = await db_patiently(blueprint.draw, self.session.pk)
                self.session = plan.session
                tools = [self._bind(spec) for spec in plan.tools]
                started = await process.start(
                    plan, self.gateway, self._meter, self.overseer, tools
                )
                self.process = started
                self._reader.spawn(self._follow(started))
                if started.context_lost:
                    await db_patiently(store.notice, self.session.pk, faults.CONTEXT_LOST)
            return self.process

    async def end_agent(self, state: str = Turn.State.STOPPED, notice: str = "") -> None:
        """End the process, and any turn that it was on. The next turn starts another."""
        if self._preparing and not self._preparing.expired():
            self._preparing.reschedule(0)
        cut_off = [each for each in (self._autonomous, self._asked) if each]
        for recorder in cut_off:
            recorder.abort(state, notice)
        await self._close_process()

    async def _close_process(self) -> None:
        async with self._launching:
            ending, self.process = self.process, None
            await self._reader.close()
            if ending:
                await ending.close()
            await self._set_background(())

    async def _next_turn(self) -> float | None:
        await self.errands.settled()
        async with self._slots.hold(self.session.tenant_id), self.between_turns():
            if self._leaving:
                return 0
            upcoming = await db_patiently(queue.begin, self.session.pk)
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
            if self.process and self.process.fingerprint != blueprint.fingerprint(turn.session):
                await self._close_process()
            # No deadline: a stop expires it, so that it need not wait for a clone or a start.
            async with asyncio.timeout(None) as self._preparing:
                running = await self.ensure_agent()
                prompt = await prompt_for(turn, running.agent, running.launcher.place.shared)
            self._preparing, self._meter.refusal = None, ""
            if turn.stopping or recorder.ended.done():
                recorder.abort(Turn.State.STOPPED)
            elif turn.mode == Turn.Mode.COMPACT:
                await running.agent.compact()
            else:
                await running.agent.send(prompt)
        except leases.LeaseLost:
            raise
        except Exception as error:
            if not recorder.ended.done():
                recorder.abort(Turn.State.FAILED, faults.describe(error))
        finally:
            self._preparing = None

    async def _conclude(self, recorder: Recorder) -> None:
        await asyncio.wait([recorder.ended])
        self.history.after(recorder.turn)
        await recorder.finish(self._meter.refusal)
        self.touch()

    async def _follow(self, running: process.Process) -> None:
        try:
            async for event in running.agent.events():
                await self._route(event)
        except Exception as error:
            self.give_up("" if isinstance(error, leases.LeaseLost) else faults.describe(error))

    async def _route(self, event: events.Event) -> None:
        if isinstance(event, events.BackgroundChanged):
            await self._set_background(event.tasks)
            return
        if isinstance(event, events.TurnStarted) and event.autonomous:
            turn = await db_patiently(queue.begin_autonomous, self.session.pk, self._person_id)
            self._autonomous = self._record(turn)
            self._tasks.spawn(self._see_out(self._autonomous))
        if self.recorder:
            self.recorder.take(event)
        if isinstance(event, events.TurnEnded):
            self._autonomous = None

    async def _see_out(self, recorder: Recorder) -> None:
        try:
            await self._conclude(recorder)
        finally:
            if self._autonomous is recorder:
                self._autonomous = None
            await recorder.close()

    async def _interrupt(self, recorder: Recorder) -> None:
        if self.process and not self._preparing:
            with suppress(TimeoutError, AgentError):
                async with asyncio.timeout(INTERRUPT_SECONDS):
                    await self.process.agent.interrupt()
                    await asyncio.wait([recorder.ended])
        if not recorder.ended.done():
            await self.end_agent()

    async def _set_background(self, tasks: tuple[str, ...]) -> None:
        if tasks != self.background:
            self.background, self.used_at = tasks, time.monotonic()
            lines = [one_line(storable(task), 200) for task in tasks]
            await db_patiently(leases.fence, Session, self.session.pk, background=lines)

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

    def _bind(self, spec: ToolSpec) -> Tool:
        return Tool(spec.name, spec.description, spec.schema, partial(self._use, spec))

    async def _use(self, spec: ToolSpec, arguments: Mapping[str, Any]) -> str:
        try:
            return await spec.work(self, arguments)
        except Refused as refusal:
            raise ToolRefused(str(refusal)) from None
