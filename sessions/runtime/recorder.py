"""Turns one turn's events into previews as they come, and into stored steps."""

import asyncio
import time
from typing import Any

from botyard.core import onlookers
from botyard.core.concurrency import Tasks, Wakeup
from botyard.core.db import db_patiently
from botyard.core.doorbell import doorbell
from botyard.core.leases import LeaseLost
from botyard.core.text import clip, storable
from sessions import hints
from sessions.agents import events
from sessions.models import Step, Turn
from sessions.runtime import faults, store

PREVIEW_SECONDS = 0.8
# A text that arrives all at once needs no preview, which its message would have to wait behind.
FIRST_PREVIEW_SECONDS = 0.002
# A quicker answer needs no sign of life, and a sign lasts five seconds.
FIRST_PULSE_SECONDS = 0.2
PULSE_SECONDS = 4.5
# A turn's last text is followed at once by its end, and the two are stored together.
TEXT_HOLD_SECONDS = 0.25
MAX_DETAIL = 50_000
MAX_OUTPUT = 10_000

_TODO_MARKS = {"pending": "☐", "active": "▸", "done": "☑"}
_STATES = {"done": Turn.State.DONE, "stopped": Turn.State.STOPPED, "failed": Turn.State.FAILED}


class Recorder:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.heard_at = time.monotonic()
        self.ended: asyncio.Future[events.TurnEnded] = asyncio.get_running_loop().create_future()
        self._verdict: tuple[str, str] | None = None
        self._steps: dict[str, dict[str, Any]] = {}
        self._unsaved: dict[str, None] = {}
        self._written: list[str] = []
        self._text_key = ""
        self._timer: asyncio.TimerHandle | None = None
        self._changed = Wakeup()
        self._writing = asyncio.Lock()
        self._tasks = Tasks()
        self._preview_in(FIRST_PULSE_SECONDS)

    def take(self, event: events.Event) -> None:
        self.heard_at = time.monotonic()
        match event:
            case events.TurnStarted():
                self.turn.conversation = event.conversation
            case events.TextDelta():
                self._write(event.text)
            case events.Text():
                self._close_text(event.text)
            case events.Thinking():
                self._add(Step.Kind.THINKING, clip(event.text, MAX_DETAIL))
            case events.ToolCall():
                self._call(event)
            case events.ToolResult() if event.id in self._steps:
                state = Step.State.FAILED if event.failed else Step.State.DONE
                self._put(event.id, state=state, output=clip(event.output, MAX_OUTPUT))
            case events.TodosChanged():
                lines = (f"{_TODO_MARKS[todo.state]} {todo.text}" for todo in event.todos)
                self._put("todos", kind=Step.Kind.TODOS, text="\n".join(lines))
            case events.Compacted():
                self.note("Compacted the conversation")
            case events.Retrying():
                self._written = []
                self._put("retry", kind=Step.Kind.NOTE, text=f"Retrying: {event.reason}")
            case events.TurnEnded() if not self.ended.done():
                self.ended.set_result(event)

    def note(self, text: str) -> None:
        self._add(Step.Kind.NOTE, text)

    def abort(self, state: str, notice: str = "") -> None:
        """End the turn without the agent's say, unless it has already ended."""
        if not self.ended.done():
            self._verdict = (state, notice)
            self.ended.set_result(events.TurnEnded("failed"))

    async def flush(self) -> None:
        async with self._writing:
            if not self.ended.done() and (steps := self._take_unsaved()):
                try:
                    await db_patiently(store.progress, self.turn, steps)
                except BaseException:
                    # They go with the turn's end, which stores them or says that it could not.
                    self._unsaved = dict.fromkeys(step["key"] for step in steps) | self._unsaved
                    raise

    async def finish(self, refusal: str = "") -> None:
        """Store the end. `refusal` is the gateway's reason for turning a model call away."""
        ended = self.ended.result()
        notice = ""
        if ended.outcome == "failed":
            own_login = self.turn.session.workspace.own_login
            notice = refusal or faults.explain(ended.fault, ended.detail, own_login=own_login)
        state, notice = self._verdict or (_STATES[ended.outcome], notice)
        self._close_text("".join(self._written))
        for key, step in self._steps.items():
            if step.get("state") == Step.State.RUNNING:
                self._put(key, state=Step.State.FAILED)
        async with self._writing:
            steps = self._take_unsaved()
            try:
                await db_patiently(store.finish, self.turn, steps, ended, state, notice)
            except LeaseLost:
                raise
            except Exception as error:
                await db_patiently(store.abandon, self.turn, faults.describe(error))

    async def close(self) -> None:
        self._preview_in(None)
        await self._tasks.close()

    def _write(self, text: str) -> None:
        self._written.append(text)
        if not self._text_key and text.strip():
            self._text_key = self._new_key()
            self._preview_in(FIRST_PREVIEW_SECONDS)

    def _close_text(self, text: str) -> None:
        if text.strip():
            self._put(self._text_key or self._new_key(), kind=Step.Kind.TEXT, text=text)
        self._written, self._text_key = [], ""
        self._preview_in(PULSE_SECONDS)

    def _call(self, call: events.ToolCall) -> None:
        self.turn.tools_ran = True
        self._put(
            call.id,
            kind=Step.Kind.TOOL,
            state=Step.State.RUNNING,
            parent=call.parent,
            tool=clip(call.name, 200),
            tool_kind=call.kind,
            text=call.summary,
            detail=clip(call.detail, MAX_DETAIL),
        )

    def _new_key(self) -> str:
        return f"{self.turn.pk}.{self.turn.attempts}.{len(self._steps)}"

    def _add(self, kind: str, text: str) -> None:
        self._put(f"{self._new_key()}.{kind}", kind=kind, text=text)

    def _put(self, key: str, **fields: str) -> None:
        step = self._steps.setdefault(key, {"key": key})
        step.update({name: storable(value) for name, value in fields.items()})
        self._unsaved[key] = None
        self._changed.set()
        if not self._tasks and not self.ended.done():
            self._tasks.spawn(self._flush_forever())

    def _take_unsaved(self) -> list[dict[str, Any]]:
        keys, self._unsaved = self._unsaved, {}
        return [dict(self._steps[key]) for key in keys]

    async def _flush_forever(self) -> None:
        while await self._changed.wait():
            if self._unsaved and self._steps[[*self._unsaved][-1]]["kind"] == Step.Kind.TEXT:
                await self._changed.wait(TEXT_HOLD_SECONDS)
            await self.flush()

    def _preview_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        if seconds is not None and not self.ended.done():
            self._timer = asyncio.get_running_loop().call_later(seconds, self._preview)

    def _preview(self) -> None:
        turn, session = self.turn, self.turn.session
        if turn.stopping or self.ended.done():
            return
        text = storable("".join(self._written)) if self._text_key else ""
        onlookers.preview(session.pk, self._text_key, text)
        if session.bot_id and not turn.quiet:
            doorbell.ring_now(
                hints.PREVIEW, session.bot_id, session.address, turn.extras, self._text_key, text
            )
        self._preview_in(PREVIEW_SECONDS if text else PULSE_SECONDS)
