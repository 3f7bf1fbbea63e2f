"""The plugin, in the real Claude Code against a fake model."""

import subprocess
from pathlib import Path

import claude_agent_sdk

from tests.doubles.script import script
from tests.harness import OWNER
from tests.terminals.clients import token_for

CLAUDE = Path(claude_agent_sdk.__file__).with_name("_bundled") / "claude"
DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
TOOL = "mcp__plugin_botyard_botyard__"


def test_it_installs_claims_a_bot_and_answers_it(yard, door, tmp_path):
    (launcher := tmp_path / "botyard").write_text(f'#!/bin/sh\nexec {" ".join(yard.command)} "$@"')
    launcher.chmod(0o755)
    env = {
        "HOME": str(tmp_path),
        "PATH": f"{tmp_path}:{yard.env['PATH']}",
        "ANTHROPIC_BASE_URL": door.api.url,
        "ANTHROPIC_API_KEY": door.key,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "BOTYARD_URL": yard.node.url,
        "BOTYARD_API_TOKEN": token_for(door, "terminal"),
    }

    def claude(*args):
        options = {"env": env, "cwd": tmp_path, "stdin": subprocess.DEVNULL, "timeout": 120}
        subprocess.run([CLAUDE, *args], check=True, **options)

    claude("plugin", "marketplace", "add", DEPLOY)
    claude("plugin", "install", "botyard@botyard")
    yard.run("release", door.bot.name)
    door.owner.say("tangerine")
    steps = script(
        {"tool": f"{TOOL}connect", "input": {"bot": door.bot.name}},
        {"tool": f"{TOOL}wait_for_message", "input": {}},
        {"tool": f"{TOOL}reply", "input": {"chat_id": str(OWNER), "text": "From the terminal."}},
    )
    # `connect` is left for the command itself to allow.
    allowed = f"{TOOL}wait_for_message,{TOOL}reply"
    claude("-p", f"/botyard:connect {steps}", "--allowedTools", allowed)
    door.owner.wait_for("From the terminal.")
    assert "tangerine" in door.model_saw()
    door.owner.wait_for("let go of this bot")
