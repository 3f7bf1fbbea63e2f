"""Running turns one at a time.

One of our turns can take several of Codex's: it ends its own as soon as it has a plan, and we
carry on once the plan has been reviewed.
"""

import asyncio
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sessions.agents.codex.errors import explain
from sessions.agents.codex.gate import Gate
from sessions.agents.codex.rpc import Connection, Refused
from sessions.agents.codex.stream import Stream
from sessions.agents.events import Fault, TurnEnded
from sessions.agents.process import Json
from sessions.agents.protocol import Setup

T = TypeVar("T")

STOPPED = {"status": "interrupted"}


@dataclass
class Job:
    input: list[Json] | None
    """None asks for a compaction."""
    plan: bool = False
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    error: Json | None = None
    """Why we stopped it ourselves."""


class Turns:
    def __init__(self, setup: Setup) -> None:
        self.rpc = Connection(setup.launcher, self._notice, self._answer)
        self.stream = Stream(setup.launcher.place, self.rpc.process.emit)
        self.model = ""
        self._setup = setup
        self._gate = Gate(setup, self.rpc, self.stream.items)
        self._jobs: deque[Job] = deque()
        self._milestones: asyncio.Queue[Json] = asyncio.Queue()
        self._checkpoint = ""
        self._key_refusals = 0

    def add(self, job: Job) -> None:
        self.rpc.process.check_running()
        self._jobs.append(job)
        if len(self._jobs) == 1:
            self.rpc.process.spawn(self._work())

    def stop_all(self) -> None:
        for job in self._jobs:
            job.stop.set()

    async def _work(self) -> None:
        while self._jobs:
            job = self._jobs[0]
            self.stream.begin()
            try:
                turn = await self._converse(job)
            except Refused as refused:
                turn = {"status": "failed", "error": {"message": refused.detail}}
            self._jobs.popleft()
            self.stream.end(self._ending(job.error or turn.get("error"), turn["status"]))

    def _ending(self, error: Json | None, status: str) -> TurnEnded:
        tokens, limit = self.stream.context
        done = TurnEnded("done", None, "", self._checkpoint, tokens, limit)
        if status == "completed":
            return done
        if error is None:
            return replace(done, outcome="stopped")
        fault, detail = explain(error)
        return replace(done, outcome="failed", fault=fault, detail=detail)

    async def _converse(self, job: Job) -> Json:
        if job.input is None:
            return await self._run(job, "thread/compact/start")
        self._gate.planning |= job.plan
        turn = await self._say(job, job.input)
        while self.stream.plan and turn["status"] == "completed":
            decision = await _unless(
                job.stop, self._setup.supervisor.review_plan(self.stream.plan)
            )
            if decision is None:
                return STOPPED
            self._gate.planning = not decision.allowed
            verdict = "Approved. Carry it out." if decision.allowed else decision.message
            text = f"<plan_review>{verdict or 'Revise the plan.'}</plan_review>"
            turn = await self._say(job, [{"type": "text", "text": text}])
        return turn

    async def _say(self, job: Job, content: list[Json]) -> Json:
        settings = {"model": self.model, "reasoning_effort": self._setup.effort or None}
        mode = {"mode": "plan" if self._gate.planning else "default", "settings": settings}
        return await self._run(job, "turn/start", input=content, collaborationMode=mode)

    async def _run(self, job: Job, method: str, **params: Any) -> Json:
        """Take one of Codex's turns from its start to its end."""
        thread = self.stream.thread
        self.stream.plan, self._key_refusals = "", 0
        await self.rpc.call(method, threadId=thread, **params)
        turn = await self._milestones.get()
        self._checkpoint = turn["id"]
        if turn["status"] != "inProgress":
            return turn
        if ended := await _unless(job.stop, self._milestones.get()):
            return ended
        with suppress(Refused):  # It has just ended by itself.
            await self.rpc.call("turn/interrupt", threadId=thread, turnId=turn["id"])
        ended = await self._milestones.get()
        await self._end_commands()
        return ended

    async def _end_commands(self) -> None:
        """An interrupt leaves the turn's commands running."""
        thread, calls = self.stream.thread, self.stream.calls_of_this_turn()
        if not calls:
            return
        listing = await self.rpc.call("thread/backgroundTerminals/list", threadId=thread)
        for terminal in listing["data"]:
            if terminal["itemId"] in calls:
                method = "thread/backgroundTerminals/terminate"
                await self.rpc.call(method, threadId=thread, processId=terminal["processId"])
        for call in calls:
            self.stream.items.pop(call, None)

    def _notice(self, method: str, params: Json) -> None:
        self.stream.feed(method, params)
        if method == "turn/completed":
            self.rpc.abandon(params["threadId"])
        if params.get("threadId") != self.stream.thread or not self._jobs:
            return
        if method in ("turn/started", "turn/completed"):
            self._milestones.put_nowait(params["turn"])
        elif method == "error" and explain(params["error"])[0] is Fault.BAD_KEY:
            # One more try lets a login refresh itself. After that, waiting mends nothing.
            self._key_refusals += 1
            if self._key_refusals > 1:
                self._jobs[0].error = params["error"]
                self._jobs[0].stop.set()

    async def _answer(self, method: str, request: Json) -> Json | None:
        return await self._gate.answer(method, request)


async def _unless(stop: asyncio.Event, work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None if `stop` is set first."""
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        stopping.cancel()
