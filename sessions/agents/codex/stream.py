"""Turning the app server's notifications into events."""

from collections.abc import Callable
from typing import Literal

from sessions.agents import events
from sessions.agents.codex.calls import describe, outcome
from sessions.agents.codex.errors import retry_reason
from sessions.agents.events import Event, Todo, ToolCall, ToolKind, ToolResult
from sessions.agents.process import Json
from sessions.agents.wording import one_line
from sessions.confinement.launcher import Place

TODO_STATES: dict[str, Literal["pending", "active", "done"]] = {
    "pending": "pending",
    "inProgress": "active",
    "completed": "done",
}


class Stream:
    def __init__(self, place: Place, emit: Callable[[Event], None]) -> None:
        self.thread = ""
        self.items: dict[str, Json] = {}
        """The tool calls in progress, in any thread."""
        self.plan = ""
        self.context = (0, 0)
        self._place = place
        self._emit = emit
        self._in_turn = False
        self._reported: set[str] = set()
        self._subagents: dict[str, ToolCall] = {}
        self._working: set[str] = set()
        self._background: dict[str, str] = {}

    def begin(self) -> None:
        self._in_turn = True
        self._emit(events.TurnStarted(self.thread))

    def end(self, ended: events.TurnEnded) -> None:
        """Close the turn. Whatever it leaves running is background work from now on."""
        running = [describe(item, self._place) for item in self.items.values()]
        running += [self._subagents.get(thread) for thread in self._working]
        kinds = (ToolKind.SHELL, ToolKind.SUBAGENT)
        self._set_background({c.id: c.summary for c in running if c and c.kind in kinds})
        for call_id in self._reported & self._background.keys():
            self._emit(ToolResult(call_id, "Still running in the background."))
        self._reported.clear()
        self._in_turn = False
        self._emit(ended)

    def calls_of_this_turn(self) -> set[str]:
        return self.items.keys() - self._background.keys()

    def feed(self, method: str, params: Json) -> None:
        thread = params.get("threadId", "")
        match method:
            case "item/started":
                self._on_started(params["item"], thread)
            case "item/completed":
                self._on_completed(params["item"], thread)
            case "turn/started" if thread != self.thread:
                self._working.add(thread)
            case "turn/completed" if thread != self.thread:
                self._working.discard(thread)
                if call := self._subagents.get(thread):
                    self._finish(ToolResult(call.id, "", params["turn"]["status"] == "failed"))
            case _ if thread == self.thread:
                self._on_progress(method, params)

    def _on_progress(self, method: str, params: Json) -> None:
        match method:
            case "item/agentMessage/delta":
                self._report(events.TextDelta(params["delta"]))
            case "turn/plan/updated":
                todos = (
                    Todo(step["step"], TODO_STATES[step["status"]]) for step in params["plan"]
                )
                self._report(events.TodosChanged(tuple(todos)))
            case "thread/tokenUsage/updated":
                usage = params["tokenUsage"]
                self.context = usage["last"]["totalTokens"], usage.get("modelContextWindow") or 0
            case "error" if params["willRetry"]:
                self._report(events.Retrying(retry_reason(params["error"])))

    def _on_started(self, item: Json, thread: str) -> None:
        if call := describe(item, self._place, self._parent(thread)):
            self.items[call.id] = item
            self._start(call)

    def _on_completed(self, item: Json, thread: str) -> None:
        match item:
            case {"id": call_id} if self.items.pop(call_id, None):
                self._finish(outcome(item))
            case {"type": "subAgentActivity", "kind": "started", "agentThreadId": child}:
                self._on_subagent(item["id"], child, item["agentPath"].rpartition("/")[2], thread)
            case {"tool": "spawnAgent", "receiverThreadIds": [child]}:
                self._on_subagent(item["id"], child, one_line(item.get("prompt") or ""), thread)
            case _ if thread != self.thread:
                pass
            case {"type": "agentMessage", "text": text} if text:
                self._report(events.Text(text))
            case {"type": "reasoning", "summary": [_, *_] as summary}:
                self._report(events.Thinking("\n\n".join(summary)))
            case {"type": "plan", "text": text}:
                self.plan = text
            case {"type": "contextCompaction"}:
                self._report(events.Compacted())

    def _on_subagent(self, call_id: str, child: str, task: str, thread: str) -> None:
        call = ToolCall(call_id, "Agent", ToolKind.SUBAGENT, task, task, self._parent(thread))
        self._subagents[child] = call
        self._start(call)

    def _parent(self, thread: str) -> str:
        return self._subagents[thread].id if thread in self._subagents else ""

    def _start(self, call: ToolCall) -> None:
        if self._in_turn:
            self._reported.add(call.id)
            self._emit(call)

    def _finish(self, result: ToolResult) -> None:
        if result.id in self._reported:
            self._reported.remove(result.id)
            self._emit(result)
        self._set_background({k: v for k, v in self._background.items() if k != result.id})

    def _set_background(self, tasks: dict[str, str]) -> None:
        if tasks != self._background:
            self._background = tasks
            self._emit(events.BackgroundChanged(tuple(tasks.values())))

    def _report(self, event: Event) -> None:
        if self._in_turn:
            self._emit(event)
