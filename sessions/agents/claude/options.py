"""How the CLI is started for a `Setup`."""

import json
import shlex
from pathlib import Path
from typing import Any, cast

import claude_agent_sdk
from claude_agent_sdk import ClaudeAgentOptions, EffortLevel, SdkMcpTool, create_sdk_mcp_server

from sessions.agents import faults
from sessions.agents.claude import workspace
from sessions.agents.claude.calls import QUIET_TOOLS, SERVER, WORK_TOOLS
from sessions.agents.process import LINE_LIMIT, Json
from sessions.agents.protocol import Setup, Tool
from sessions.agents.rules import folders, run_tool, trusts_workspace

CLI = Path(claude_agent_sdk.__file__).parent / "_bundled" / "claude"

ENVIRONMENT = {
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "CLAUDE_AGENT_SDK_VERSION": claude_agent_sdk.__version__,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",
    # It would be kept with the session's state, where no later session finds it.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # An @path in a skill's text or arguments would be read with no tool call to supervise.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    # The transcript is on disk before a turn is reported as ended.
    "CLAUDE_CODE_EAGER_FLUSH": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
}


def build_options(setup: Setup) -> ClaudeAgentOptions:
    """Everything but the supervision. Writes the files that the options name."""
    place = setup.launcher.place
    place.make()
    instructions = place.shared / "claude-instructions.md"
    instructions.write_text(setup.instructions, encoding="utf-8", errors="replace")
    withheld = ["Bash"] * (setup.shell == "off") + ["WebSearch"] * (not setup.web_search)
    options = ClaudeAgentOptions(
        cli_path=CLI,
        cwd=place.cwd,
        env=_environment(setup),
        model=setup.model or None,
        effort=cast(EffortLevel, setup.effort) or None,
        # Without `snapshot`, a resumed conversation keeps the instructions it began with.
        system_prompt={"type": "preset", "preset": "claude_code", "snapshot": False},
        extra_args={"append-system-prompt-file": str(instructions)},
        tools=[name for name in (*WORK_TOOLS, *QUIET_TOOLS) if name not in withheld],
        disallowed_tools=withheld,
        permission_mode="default",
        add_dirs=[*folders(place)],
        settings=json.dumps(_settings(setup)),
        setting_sources=["project", "local"],
        resume=setup.resume or None,
        resume_session_at=setup.resume_at or None,
        fork_session=bool(setup.resume_at),
        include_partial_messages=True,
        max_buffer_size=LINE_LIMIT,
    )
    if setup.tools:
        tools = [_offer(tool) for tool in setup.tools]
        options.mcp_servers = {SERVER: create_sdk_mcp_server(SERVER, tools=tools)}
    if not trusts_workspace(setup):
        options.setting_sources = []
        options.strict_mcp_config = True
        if plugin := workspace.link_skills(setup.launcher):
            options.plugins = [{"type": "local", "path": str(plugin)}]
    return options


def terminal_command(directory: Path, state: Path, conversation: str) -> str:
    resume = ["env", f"CLAUDE_CONFIG_DIR={state}", str(CLI), "--resume", conversation]
    return f"cd {shlex.quote(str(directory))} && {shlex.join(resume)}"


def _settings(setup: Setup) -> Json:
    untrusted = not trusts_workspace(setup)
    return {
        # A skill can carry both. Hooks registered through the SDK still run.
        "disableAllHooks": untrusted,
        "disableSkillShellExecution": untrusted,
        # Otherwise a model, not a person, decides what may run in plan mode.
        "useAutoModeDuringPlan": False,
        # That check calls Anthropic directly, which an egress rule may forbid.
        "skipWebFetchPreflight": True,
        # Botyard decides how long a conversation is kept. The CLI's default is 30 days.
        "cleanupPeriodDays": 36500,
    }


def _environment(setup: Setup) -> dict[str, str]:
    state = setup.launcher.place.state
    env = {
        **ENVIRONMENT,
        "ANTHROPIC_BASE_URL": setup.access.url,
        "CLAUDE_CONFIG_DIR": str(state),
        "CLAUDE_CODE_MAX_RETRIES": str(faults.RETRIES),
    }
    if not setup.launcher.confined:
        # Background output goes here, and can then be read unasked.
        env["CLAUDE_CODE_TMPDIR"] = str(state)
    if setup.own_login:
        # Empty means the default place for the login, whatever CLAUDE_CONFIG_DIR says.
        env["CLAUDE_SECURESTORAGE_CONFIG_DIR"] = ""
    else:
        env["ANTHROPIC_API_KEY"] = setup.access.token
    if not trusts_workspace(setup) and workspace.instructions_are_safe(setup.launcher):
        env["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1"
    if setup.shell != "auto":
        # They include `git status`, which runs whatever filters the repository configures.
        env["CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS"] = "1"
    return env


def _offer(tool: Tool) -> SdkMcpTool[Any]:
    async def run(arguments: Json) -> Json:
        text, failed = await run_tool(tool, arguments)
        return {"content": [{"type": "text", "text": text}], "is_error": failed}

    # The SDK reads a schema that lacks either key as a map of names to Python types.
    schema = {"type": "object", "properties": {}, **tool.schema}
    return SdkMcpTool(tool.name, tool.description, schema, run)
