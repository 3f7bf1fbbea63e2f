"""What only Codex does."""

import base64
import json
from datetime import UTC, datetime

import pytest

from sessions.agents.events import (
    BackgroundChanged,
    Fault,
    Retrying,
    Todo,
    TodosChanged,
    ToolCall,
    ToolKind,
    ToolResult,
)
from sessions.confinement.grants import Upstream
from sessions.confinement.wire import target_url
from tests.agents.test_claude import tool
from tests.agents.test_supervision import ALLOW, DENY, traps_sprung
from tests.doubles.script import script


@pytest.fixture
def agent_name():
    return "codex"


async def test_it_has_no_side_door_to_a_shell(rig):
    rules = 'prefix_rule(pattern=["touch"], decision="allow")\n'
    rig.write({"../state/rules/default.rules": rules})
    await rig.start("ask")
    rig.person.decisions = [DENY] * 3
    await rig.play(
        {"tool": "exec", "input": 'await tools.exec_command({cmd: "touch ran-script"})'},
        tool("exec_command", cmd="touch ran-elsewhere", workdir=str(rig.base)),
        tool("exec_command", cmd="touch ran-terminal", tty=True),
    )
    assert [call.detail for call in rig.person.asked] == [
        "touch ran-script",
        f"cd {rig.base} && touch ran-elsewhere",
    ]
    assert traps_sprung(rig) == []


async def test_it_supervises_the_scripts_that_newer_models_call_tools_from(rig, needs_sandbox):
    code = 'text((await tools.exec_command({cmd: "touch ran; echo $((6 * 7))x"})).output)'
    await rig.start("off", sandbox=True)
    await rig.play({"tool": "exec", "input": code})
    assert traps_sprung(rig) == []

    await rig.start(sandbox=True)
    turn = await rig.play({"tool": "exec", "input": code})
    assert (turn.output, rig.person.preparations) == ("42x\n", 1) and "42x" in rig.seen


async def test_it_shows_a_command_exactly(rig):
    command = """echo "it's $HOME `id` \\$x \\\\ !" '\\n' é"""
    await rig.start("ask")
    rig.person.decisions = [DENY]
    await rig.play({"shell": command})
    assert rig.person.asked[0].detail == command


async def test_it_reads_and_searches_with_the_shell_off(rig, sandbox):
    secret = rig.base / "operator" / "secret"
    secret.write_text("CANARY")
    long = "".join(f"row {number}\n" for number in range(1, 5001))
    rig.write({"-notes.md": "One\n--two\n", "src/long.txt": long, "link": secret})
    await rig.start("off", sandbox=sandbox)
    rig.person.decisions = [DENY] * 2
    turn = await rig.play(
        tool("read_file", path="-notes.md"),
        tool("search_files", pattern="--t|CAN.RY"),
        tool("search_files", glob="*.txt"),
        tool("read_file", path="src/long.txt"),
        tool("read_file", path="src/long.txt", first_line=5000),
        tool("search_files", pattern="absent"),
        *(tool("read_file", path=path) for path in ("missing", "nul\0", "link")),
        tool("search_files", pattern="\0"),
        tool("search_files", pattern="CAN.RY", path=str(secret.parent)),
    )
    results = turn.of(ToolResult)
    notes, found, listed, start, end, absent = (result.output for result in results[:6])
    assert (notes, found) == ("1:One\n2:--two\n", f"{rig.root}/-notes.md:2:--two\n")
    assert (listed, absent) == (f"{rig.root}/src/long.txt\n", "Nothing found.")
    assert start.endswith("2301:row 2301\n[There is more. Go on with first_line=2302.]")
    assert end == "5000:row 5000\n"
    assert [result.failed for result in results] == [False] * 6 + [True] * 5
    assert {call.kind for call in turn.of(ToolCall)} == {ToolKind.READ}
    assert "CANARY" not in rig.seen
    assert (len(rig.person.asked), rig.person.preparations) == (0 if sandbox else 2, 0)


async def test_it_names_what_goes_wrong_within_a_stream(rig, monkeypatch):
    monkeypatch.setattr("sessions.agents.faults.RETRIES", 1)
    await rig.start()
    for failure, fault, retries in [
        ({"breaks": "cut"}, Fault.UNREACHABLE, 1),
        ({"breaks": "end"}, Fault.UNREACHABLE, 1),
        ({"breaks": "error", "code": "insufficient_quota"}, Fault.NO_CREDIT, 0),
        ({"breaks": "error", "code": "context_length_exceeded"}, Fault.CONTEXT_FULL, 0),
        ({"status": 429, "code": "insufficient_quota"}, Fault.NO_CREDIT, 0),
        ({"stop": "max_output_tokens"}, Fault.OTHER, 0),
        ({"breaks": "error", "message": "It broke."}, Fault.OTHER, 1),
    ]:
        turn = await rig.play({"text": "Half way", **failure})
        assert (turn.ended.fault, len(turn.of(Retrying))) == (fault, retries), failure
    assert turn.ended.detail == turn.of(Retrying)[0].reason == "It broke."

    turn = await rig.play({"status": 429, "times": 1})
    assert (turn.of(Retrying), turn.text) == ([Retrying("HTTP 429")], "ok")


async def test_it_reads_while_planning(rig):
    rig.write({"notes": "Some notes"})
    await rig.start()
    turn = await rig.play({"shell": "cat notes"}, {"shell": "cat notes > ran"}, plan=True)
    assert "Some notes" in turn.output and traps_sprung(rig) == []


async def test_it_reports_the_task_list_and_commands_left_running(rig):
    await rig.start()
    waiting = "until [ -e go ]; do sleep 0.02; done"
    turn = await rig.play(
        tool("update_plan", plan=[{"step": "Look", "status": "in_progress"}]),
        tool("exec_command", cmd=waiting, yield_time_ms=250),
    )
    assert turn.of(TodosChanged) == [TodosChanged((Todo("Look", "active"),))]
    assert turn.of(BackgroundChanged) == [BackgroundChanged((waiting,))]
    (rig.root / "go").touch()
    assert await anext(rig.events) == BackgroundChanged(())


async def test_it_supervises_subagents(rig):
    await rig.start("ask")
    rig.person.decisions = [ALLOW]
    errand = script({"shell": "touch ran"}, {"text": "For the parent only."})
    turn = await rig.play(
        tool("collaboration.spawn_agent", task_name="scout", message=errand, fork_turns="none"),
        tool("collaboration.wait_agent"),
    )
    subagent, command = turn.of(ToolCall)
    assert (subagent.kind, command.parent) == (ToolKind.SUBAGENT, subagent.id)
    assert turn.text == "ok"
    assert len(rig.person.asked) == 1 and traps_sprung(rig) == ["ran"]


def chatgpt_login():
    claims = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
    identity = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    tokens = {
        "id_token": f"e30.{identity}.signature",
        "access_token": "own-login",
        "refresh_token": "unused",
        "account_id": "account",
    }
    return {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}


@pytest.mark.parametrize("login", [{"OPENAI_API_KEY": "own-login"}, chatgpt_login()])
async def test_it_uses_the_login_on_this_machine(rig, login):
    rig.write({"../operator/.codex/auth.json": json.dumps(login)})
    await rig.start(key=None)
    assert (await rig.say("Hello")).text == "ok"
    assert rig.api.requests[-1].key == "own-login"
    assert ("chatgpt-account-id" in rig.api.requests[-1].headers) == ("tokens" in login)
    assert (rig.place.state / "auth.json").is_symlink()

    await rig.close()
    # A ChatGPT login also looks up its account there.
    assert set(rig.proxy.requests) <= {"CONNECT chatgpt.com:443 HTTP/1.1"}
    rig.proxy.requests.clear()


def test_it_sends_a_chatgpt_login_to_the_only_api_that_takes_it():
    def target(url, key, headers):
        return target_url(Upstream("openai", url, key), "/v1/responses", headers)

    public, account = "https://api.openai.com", {"chatgpt-account-id": "account"}
    assert target(public, None, account) == "https://chatgpt.com/backend-api/codex/responses"
    assert target(public, None, {}) == target(public, "key", account) == f"{public}/v1/responses"
    assert target("https://llm.example/", None, account) == "https://llm.example/v1/responses"
