"""Supervision of Claude's tool calls.

The decision is made in a hook, as that alone sees every call: the CLI skips its permission
callback for whatever it takes to be harmless, and for whatever a skill says is allowed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from sessions.agents import rules
from sessions.agents.claude.calls import OWN_PREFIX, QUIET_TOOLS, describe, paths_touched
from sessions.agents.events import ToolKind
from sessions.agents.process import Json
from sessions.agents.protocol import Question, Setup

# The supervisor keeps its own time limit, so the CLI's must never come first.
HOOK_TIMEOUT = 14 * 24 * 3600


class Gate:
    def __init__(self, setup: Setup, is_built_in: Callable[[str], bool]) -> None:
        self._setup = setup
        self._place = setup.launcher.place
        self._is_built_in = is_built_in
        self._planning = False

    def install(self, options: ClaudeAgentOptions) -> None:
        hook = HookMatcher(hooks=[self._before_call], timeout=HOOK_TIMEOUT, on_failure="block")
        options.hooks = {"PreToolUse": [hook]}
        options.can_use_tool = self._when_cli_asks

    async def _before_call(self, event: Any, call_id: str | None, context: object) -> Any:
        self._planning = event.get("permission_mode") == "plan"
        name, arguments, cwd = event["tool_name"], event["tool_input"], Path(event["cwd"])
        reason = self._forbidden(name, arguments)
        reason = reason or await self._supervise(call_id or "", name, arguments, cwd)
        if not reason:
            return {}
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    def _forbidden(self, name: str, arguments: Json) -> str:
        """Refuse the tools' side doors to a shell: each of these runs git in the workspace."""
        if self._setup.shell == "auto":
            return ""
        if name == "Agent" and arguments.get("isolation"):
            return "Subagents cannot be isolated in this workspace. Leave `isolation` out."
        if name == "Skill" and self._is_built_in(str(arguments.get("skill")).strip().lstrip("/")):
            return "Built-in commands are not available in this workspace."
        return ""

    async def _supervise(self, call_id: str, name: str, arguments: Json, cwd: Path) -> str:
        if name in QUIET_TOOLS:
            return ""
        setup = self._setup
        call = describe(call_id, name, arguments, self._place.root)
        paths = []
        if call.kind in (ToolKind.READ, ToolKind.EDIT):
            home = self._place.home if setup.launcher.confined else Path.home()
            paths = paths_touched(name, arguments, cwd, home)
        if call.kind is ToolKind.EDIT:
            if rules.within(paths[0], self._place.state / "plans"):
                return ""
            if self._planning:
                return rules.PLANNING
        # Outside a sandbox, a fetch can reach this machine and its private network.
        open_fetch = name == "WebFetch" and not setup.launcher.confined and setup.shell != "auto"
        ask = open_fetch or rules.must_ask(setup, call.kind, paths)
        changes = call.kind not in (ToolKind.READ, ToolKind.WEB)
        return await rules.refusal(setup, call, paths, ask=ask, changes=changes)

    async def _when_cli_asks(
        self, name: str, arguments: Json, context: ToolPermissionContext
    ) -> PermissionResult:
        if name == "AskUserQuestion":
            return await self._ask(arguments)
        if name == "ExitPlanMode":
            decision = await self._setup.supervisor.review_plan(arguments.get("plan", ""))
            if decision.allowed:
                return PermissionResultAllow()
            return PermissionResultDeny(message=decision.message or "Revise the plan.")
        # The CLI lets commands that only read through by itself, so this one would do more.
        foreign = name.startswith("mcp__") and not name.startswith(OWN_PREFIX)
        if self._planning and (name == "Bash" or foreign):
            return PermissionResultDeny(message=rules.PLANNING)
        return PermissionResultAllow()

    async def _ask(self, arguments: Json) -> PermissionResult:
        questions = [
            Question(
                asked["question"],
                tuple((each["label"], each.get("description", "")) for each in asked["options"]),
                bool(asked.get("multiSelect")),
            )
            for asked in arguments["questions"]
        ]
        decision = await self._setup.supervisor.ask(questions)
        if not decision.allowed:
            return PermissionResultDeny(message=decision.message or rules.UNANSWERED)
        answers = dict(zip((each.text for each in questions), decision.answers, strict=False))
        return PermissionResultAllow(updated_input={**arguments, "answers": answers})
