"""Keeps at most one live agent for a session: starts it, listens to it and ends it."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from botyard.core import leases
from botyard.core.concurrency import Tasks
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.text import one_line, storable
from sessions.agents import events
from sessions.agents.protocol import Tool, ToolRefused
from sessions.confinement.metering import Meter
from sessions.extensions import ToolSpec
from sessions.models import Session
from sessions.runtime import blueprint, faults, process, store

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner


class Keeper:
    def __init__(self, runner: "SessionRunner", meter: Meter) -> None:
        self.process: process.Process | None = None
        self.plan: blueprint.Blueprint | None = None
        """That of the agent which is running, or starting."""
        self.background: tuple[str, ...] = ()
        self._runner = runner
        self._session_id = runner.session.pk
        self._meter = meter
        self._reader = Tasks()
        self._changing = asyncio.Lock()
        self._starts: set[asyncio.Timeout] = set()

    async def ensure(self) -> process.Process:
        # No deadline: `end` expires it, so that nobody has to wait for a clone or a start.
        start = asyncio.timeout(None)
        self._starts.add(start)
        try:
            async with start, self._changing:
                return self.process or await self._start()
        except TimeoutError:
            if start.expired():
                raise Refused(faults.NOT_STARTED) from None
            raise
        finally:
            self._starts.discard(start)

    async def end(self, *, quiet: bool = False) -> None:
        """End the agent. Unless `quiet`, the chat is told of background work that goes with it."""
        for start in self._starts:
            if not start.expired():
                start.reschedule(0)
        async with self._changing:
            await self.close()
            if self.background and not quiet:
                text = faults.BACKGROUND_ENDED.format(tasks="; ".join(_lines(self.background)))
                await db_patiently(store.notice, self._session_id, text)
            await self._set_background(())

    async def close(self) -> None:
        ending, self.process, self.plan = self.process, None, None
        try:
            await self._reader.close()
        finally:
            if ending:
                await ending.close()

    async def _start(self) -> process.Process:
        runner = self._runner
        self.plan = plan = await db_patiently(blueprint.draw, self._session_id)
        runner.session = plan.session
        tools = [Tool(t.name, t.description, t.schema, partial(self._use, t)) for t in plan.tools]
        try:
            started = await process.start(
                plan, runner.gateway, self._meter, runner.overseer, tools
            )
        except BaseException:
            self.plan = None
            raise
        self.process = started
        self._reader.spawn(self._follow(started))
        if started.context_lost:
            await db_patiently(store.notice, self._session_id, faults.CONTEXT_LOST)
        return started

    async def _follow(self, running: process.Process) -> None:
        try:
            async for event in running.agent.events():
                if isinstance(event, events.BackgroundChanged):
                    await self._set_background(event.tasks)
                else:
                    await self._runner.take(event)
        except leases.LeaseLost:
            self._runner.give_up(faults.CUT_OFF)
        except Exception as error:
            self._runner.give_up(faults.describe(error))

    async def _set_background(self, tasks: tuple[str, ...]) -> None:
        if tasks != self.background:
            self.background = tasks
            self._runner.touch()
            await db_patiently(leases.fence, Session, self._session_id, background=_lines(tasks))

    async def _use(self, spec: ToolSpec, arguments: Mapping[str, Any]) -> str:
        try:
            return await spec.work(self._runner, arguments)
        except Refused as refusal:
            raise ToolRefused(str(refusal)) from None


def _lines(tasks: tuple[str, ...]) -> list[str]:
    return [one_line(storable(task), 200) for task in tasks]
