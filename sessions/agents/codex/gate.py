"""Answering what Codex asks of us: approvals, questions and calls to our own tools."""

from collections.abc import Mapping
from contextlib import suppress

from sessions.agents import rules
from sessions.agents.codex import reading
from sessions.agents.codex.calls import describe, describe_command, describe_reading, paths_touched
from sessions.agents.codex.rpc import Connection, Refused
from sessions.agents.codex.thread import tell
from sessions.agents.events import ToolCall, ToolKind
from sessions.agents.process import Json
from sessions.agents.protocol import Question, Setup

READING = ("read", "listFiles", "search")


class Gate:
    def __init__(self, setup: Setup, rpc: Connection, items: Mapping[str, Json]) -> None:
        self.planning = False
        self._setup = setup
        self._place = setup.launcher.place
        self._items = items
        self._rpc = rpc

    async def answer(self, method: str, request: Json) -> Json | None:
        match method:
            case "item/commandExecution/requestApproval":
                return await self._verdict(request, await self._check_command(request))
            case "item/fileChange/requestApproval":
                return await self._verdict(request, await self._check_edit(request))
            case "item/tool/requestUserInput":
                return await self._ask(request)
            case "item/tool/call":
                text, failed = await self._run_tool(request)
                return {
                    "success": not failed,
                    "contentItems": [{"type": "inputText", "text": text}],
                }
        return None

    async def _verdict(self, request: Json, refusal: str) -> Json:
        if refusal:
            # The answer itself has no room for a reason.
            with suppress(Refused):
                await tell(self._rpc, request["threadId"], f"<refusal>{refusal}</refusal>")
        return {"decision": "decline" if refusal else "accept"}

    async def _check_command(self, request: Json) -> str:
        # Codex is used to reading through its shell, also while it plans.
        actions = request.get("commandActions")
        if self.planning and not (actions and all(each["type"] in READING for each in actions)):
            return rules.PLANNING
        call = describe_command(request["itemId"], request, self._place)
        ask = rules.must_ask(self._setup, ToolKind.SHELL)
        return await rules.refusal(self._setup, call, ask=ask, changes=True)

    async def _check_edit(self, request: Json) -> str:
        if self.planning:
            return rules.PLANNING
        item = self._items.get(request["itemId"], {})
        if (call := describe(item, self._place)) is None:
            return "Botyard could not see what this edit would change."
        paths = paths_touched(item)
        ask = rules.must_ask(self._setup, ToolKind.EDIT, paths)
        return await rules.refusal(self._setup, call, paths, ask=ask, changes=True)

    async def _ask(self, request: Json) -> Json:
        asked = request["questions"]
        questions = [
            Question(
                each["question"],
                tuple((one["label"], one["description"]) for one in each.get("options") or ()),
            )
            for each in asked
        ]
        decision = await self._setup.supervisor.ask(questions)
        answers = decision.answers
        if not decision.allowed:
            answers = (decision.message or rules.UNANSWERED,) * len(asked)
        pairs = zip(asked, answers, strict=False)
        return {"answers": {each["id"]: {"answers": [answer]} for each, answer in pairs}}

    async def _run_tool(self, request: Json) -> tuple[str, bool]:
        name, arguments = request["tool"], request["arguments"]
        if not isinstance(arguments, dict):
            return "The arguments must be an object.", True
        if name in reading.TOOLS:
            return await self._read(request["callId"], name, arguments)
        tool = next((tool for tool in self._setup.tools if tool.name == name), None)
        if tool is None:
            return f"{name} is no longer available.", True
        call = ToolCall(request["callId"], name, ToolKind.OTHER, name)
        if refusal := await rules.refusal(self._setup, call, ask=False, changes=True):
            return refusal, True
        return await rules.run_tool(tool, arguments)

    async def _read(self, call_id: str, name: str, arguments: Json) -> tuple[str, bool]:
        if "\0" in (path := str(arguments.get("path"))):
            return f"{path!r} is not a usable path.", True
        call, cwd = describe_reading(call_id, name, arguments), self._place.cwd
        paths = [reading.target(arguments, cwd)]
        ask = rules.must_ask(self._setup, ToolKind.READ, paths)
        if refusal := await rules.refusal(self._setup, call, paths, ask=ask, changes=False):
            return refusal, True
        return await reading.run(self._rpc, name, arguments, cwd)
