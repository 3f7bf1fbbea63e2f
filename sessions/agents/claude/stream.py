"""Turning the CLI's output into events."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from sessions.agents import events
from sessions.agents.claude.calls import QUIET_TOOLS, describe
from sessions.agents.events import Event, Fault, Todo, TurnEnded
from sessions.agents.faults import diagnose
from sessions.agents.process import Json

TODO_STATES: dict[str, Literal["pending", "active", "done"]] = {
    "pending": "pending",
    "in_progress": "active",
    "completed": "done",
}
# The CLI's own words around a result, which tell a person nothing.
_FILLER = re.compile(r"\A(PreToolUse:\S+ hook error: |\(\w+ completed with no output\)\Z)")
# What the CLI makes of a failure that has no HTTP status.
FAULTS = {
    "authentication_failed": Fault.BAD_KEY,
    "billing_error": Fault.NO_CREDIT,
    "rate_limit": Fault.RATE_LIMITED,
    "server_error": Fault.UNREACHABLE,
    "model_not_found": Fault.BAD_MODEL,
}
CONTEXT_COUNTS = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)


class Stream:
    def __init__(
        self, root: Path, emit: Callable[[Event], None], stop: Callable[[], None]
    ) -> None:
        self.in_turn = False
        self.queued: dict[str, bool] = {}
        """The prompts that have not begun, and whether each is to be stopped when it does."""
        self._root = root
        self._emit = emit
        self._stop = stop
        self._stirring = False
        self._calls: set[str] = set()
        self._todo_calls: dict[str, Json] = {}
        self._todos: dict[str, Todo] = {}
        self._usage: dict[str, int] = {}
        self._model = ""
        self._limit = 0
        self._checkpoint = ""
        self._failure: tuple[Fault, str] | None = None

    def feed(self, frame: Json) -> None:
        match frame:
            case {"type": "command_lifecycle", "state": "started", "command_uuid": prompt}:
                self._begin_prompt(frame, prompt)
            case {"subtype": "background_tasks_changed", "tasks": tasks}:
                self._emit(events.BackgroundChanged(tuple(task["description"] for task in tasks)))
            case {"type": "system", "subtype": "init", "model": model}:
                self._model, self._stirring = model, not self.in_turn
            case {"subtype": "status", "status": "requesting" | "compacting"} if self._stirring:
                # Not at `init`: the CLI also goes through an empty turn just to file a notice.
                self._begin(frame, autonomous=True)
            case _ if self.in_turn:
                self._feed_turn(frame)

    def _feed_turn(self, frame: Json) -> None:
        parent = frame.get("parent_tool_use_id") or ""
        match frame:
            case {"type": "stream_event", "event": event} if not parent:
                self._on_api_event(event)
            case {"type": "assistant", "error": str()} if not parent:
                self._on_api_error(frame)
            case {"type": "assistant" | "user", "message": {"content": content}}:
                if not parent and not frame.get("isReplay"):
                    self._checkpoint = frame["uuid"]
                for block in content if isinstance(content, list) else ():
                    self._on_block(frame, block, parent)
            case {"subtype": "api_retry"}:
                self._on_retry(frame)
            case {"subtype": "compact_boundary", "compact_metadata": counts} if not parent:
                self._usage = {"input_tokens": counts.get("post_tokens", 0)}
                self._emit(events.Compacted())
            case {"compact_result": "failed"} if not parent:
                words = frame.get("compact_error", "")
                self._failure = diagnose(None, words), words
            case {"type": "result"}:
                self._on_result(frame)

    def _begin_prompt(self, frame: Json, prompt: str) -> None:
        if prompt not in self.queued:
            return
        if self.in_turn:
            # The CLI slips a prompt into a running turn. From here on, the turn answers it.
            self._end("done")
        self._begin(frame, autonomous=False)
        if self.queued.pop(prompt):
            self._stop()

    def _begin(self, frame: Json, *, autonomous: bool) -> None:
        self.in_turn, self._stirring = True, False
        self._failure = None
        self._calls.clear()
        self._emit(events.TurnStarted(frame["session_id"], autonomous))

    def _end(
        self,
        outcome: Literal["done", "stopped", "failed"],
        fault: Fault | None = None,
        detail: str = "",
    ) -> None:
        self.in_turn = False
        used = sum(self._usage.values())
        self._emit(TurnEnded(outcome, fault, detail, self._checkpoint, used, self._limit))

    def _on_api_event(self, event: Json) -> None:
        match event:
            case {"delta": {"type": "text_delta", "text": text}}:
                self._emit(events.TextDelta(text))
            case {"message": {"usage": usage}} | {"type": "message_delta", "usage": usage}:
                self._failure = None
                self._usage |= {k: usage[k] for k in CONTEXT_COUNTS if usage.get(k) is not None}

    def _on_block(self, frame: Json, block: Json, parent: str) -> None:
        speaking = frame["type"] == "assistant" and not parent
        match block:
            case {"type": "text", "text": text} if speaking and text:
                self._emit(events.Text(text))
            case {"type": "thinking", "thinking": text} if speaking and text:
                self._emit(events.Thinking(text))
            case {"type": "tool_use", "id": call, "name": "TaskUpdate", "input": dict(arguments)}:
                self._todo_calls[call] = arguments
            case {"type": "tool_use", "id": call, "name": name} if name not in QUIET_TOOLS:
                self._calls.add(call)
                arguments = block["input"] if isinstance(block["input"], dict) else {}
                self._emit(describe(call, name, arguments, self._root, parent))
            case {"type": "tool_result", "tool_use_id": call} if call in self._calls:
                output = _FILLER.sub("", _text_of(block.get("content") or ""))
                self._emit(events.ToolResult(call, output, bool(block.get("is_error"))))
            case {"type": "tool_result", "tool_use_id": call}:
                self._track_todos(frame.get("tool_use_result"), self._todo_calls.pop(call, {}))

    def _track_todos(self, result: object, update: Json) -> None:
        match result:
            case {"task": {"id": _, "subject": _} as task}:
                self._set_todo(task["id"], task)
            case {"tasks": list(tasks)}:
                self._todos.clear()
                for task in tasks:
                    self._set_todo(task["id"], task)
            case {"success": True, "taskId": number}:
                self._set_todo(number, update)
            case _:
                return
        self._emit(events.TodosChanged(tuple(self._todos.values())))

    def _set_todo(self, number: str, change: Json) -> None:
        known = self._todos.get(number, Todo(f"Task {number}", "pending"))
        state = TODO_STATES.get(change.get("status", ""), known.state)
        self._todos[number] = Todo(change.get("subject", known.text), state)
        if change.get("status") == "deleted":
            del self._todos[number]

    def _on_retry(self, frame: Json) -> None:
        status = frame.get("error_status")
        # One more try lets a login refresh itself. After that, waiting mends nothing.
        if status == 401 and frame["attempt"] > 1:
            self._failure = Fault.BAD_KEY, "The API refused the key (HTTP 401)."
            self._stop()
        else:
            self._emit(events.Retrying(f"HTTP {status}" if status else "No connection"))

    def _on_api_error(self, frame: Json) -> None:
        """The CLI dresses a failure as a message from the model."""
        words = _text_of(frame["message"]["content"])
        said = (frame.get("api_error_params") or {}).get("server_message") or words
        otherwise = FAULTS.get(frame["error"], Fault.OTHER)
        self._failure = diagnose(frame.get("api_error_status"), words, otherwise), said

    def _on_result(self, frame: Json) -> None:
        model = (frame.get("modelUsage") or {}).get(self._model, {})
        self._limit = model.get("contextWindow", self._limit)
        if frame["is_error"] and frame.get("stop_reason") == "refusal":
            self._end("failed", Fault.DECLINED, frame.get("result") or "")
        elif self._failure:
            self._end("failed", *self._failure)
        elif str(frame.get("terminal_reason")).startswith("aborted"):
            self._end("stopped")
        elif frame["is_error"]:
            words = "; ".join(frame.get("errors") or [frame.get("result") or frame["subtype"]])
            self._end("failed", diagnose(frame.get("api_error_status"), words), words)
        else:
            self._end("done")


def _text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", f"[{block['type']}]") for block in content)
