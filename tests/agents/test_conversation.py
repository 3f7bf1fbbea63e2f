"""What every agent does with a conversation."""

import base64
import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from sessions.agents import registry
from sessions.agents.events import (
    Compacted,
    Fault,
    Retrying,
    TextDelta,
    Thinking,
    ToolCall,
    ToolKind,
    ToolResult,
)
from sessions.agents.protocol import AgentError, Image, ModelAccess, Tool, ToolRefused
from tests.agents.rig import until
from tests.doubles.script import script

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def processes_in(rig):
    found = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in found if each.info["cwd"] == str(rig.root)]


def is_running(rig, command):
    return any(each.info["cmdline"] == command.split() for each in processes_in(rig))


async def test_it_streams_a_turn_and_reports_its_tools(rig, sandbox, monkeypatch):
    monkeypatch.setenv("NODE_SECRET", "of-the-node")
    await rig.start(sandbox=sandbox, instructions="Speak like a pirate.")
    turn = await rig.play(
        {"thinking": "Let me see.", "shell": "echo hello; env"},
        {"shell": "exit 3"},
        {"write": str(rig.root / "a.txt"), "content": "one\n"},
        {"text": "All is done.", "usage": {"input": 50, "cache_read": 900, "output": 50}},
    )

    assert turn[0] == turn.started and not turn.started.autonomous
    assert [delta.text for delta in turn.of(TextDelta)] == ["All", " is", " done."]
    assert turn.text == "All is done."
    assert turn.of(Thinking) == [Thinking("Let me see.")]
    calls = turn.of(ToolCall)
    assert [(call.kind, call.summary) for call in calls] == [
        (ToolKind.SHELL, "echo hello; env"),
        (ToolKind.SHELL, "exit 3"),
        (ToolKind.EDIT, "a.txt"),
    ]
    assert "+one" in calls[2].detail
    results = [(result.id, result.failed) for result in turn.of(ToolResult)]
    assert results == [(calls[0].id, False), (calls[1].id, True), (calls[2].id, False)]
    assert "hello" in turn.output and "of-the-node" not in turn.output
    assert (rig.root / "a.txt").read_text() == "one\n"
    assert (rig.person.asked, rig.person.preparations) == ([], 3)
    assert (turn.ended.outcome, turn.ended.context_tokens) == ("done", 1000)
    assert turn.ended.context_limit >= 100_000
    assert "pirate" in rig.seen and len(rig.api.requests) == 4
    await until(lambda: rig.budget.spent == rig.api.reported["key"])
    command_lines = str([each.info["cmdline"] for each in processes_in(rig)])
    assert rig.name in command_lines
    assert rig.token not in command_lines and "pirate" not in command_lines


async def test_it_passes_prompts_as_written_and_carries_large_ones(rig):
    (rig.base / "secret").write_text("CANARY")
    await rig.start()
    for text in ("/config model=x", "!touch ran", f"Read @{rig.base}/secret"):
        assert (await rig.say(text)).text == "ok"
        assert text in rig.seen
    assert "CANARY" not in rig.seen and not (rig.root / "ran").exists()

    assert (await rig.say("", images=(Image("image/png", PNG),))).text == "ok"
    assert "image/png" in rig.seen
    assert (await rig.play({"text": "é" * 50_000, "repeat": 12})).text == "é" * 600_000


async def test_it_resumes_and_forks_at_a_checkpoint(rig):
    await rig.start(instructions="Old orders.")
    first = await rig.say("apricot")
    await rig.say("banana")
    conversation = first.started.conversation

    await rig.start(resume=conversation, resume_at=first.ended.checkpoint)
    fork = await rig.say("damson")
    assert fork.started.conversation != conversation
    assert "apricot" in rig.seen and "banana" not in rig.seen

    (rig.root / "sub").mkdir()
    await rig.start(resume=conversation, instructions="New orders.", cwd="sub")
    again = await rig.play({"shell": "pwd"})
    assert again.started.conversation == conversation
    assert again.output.strip() == str(rig.root / "sub")
    assert "banana" in rig.seen and "damson" not in rig.seen and "New orders." in rig.seen

    with pytest.raises(AgentError) as raised:
        await rig.start(resume=str(uuid.uuid4()))
    assert raised.value.fault == Fault.NO_TRANSCRIPT


async def test_it_compacts_and_can_go_back_to_either_side(rig):
    await rig.start()
    first = await rig.play({"text": "pear", "repeat": 2})
    await rig.say("plum")
    await rig.agent.compact()
    compaction = await rig.next_turn()
    assert compaction.of(Compacted) and not compaction.started.autonomous
    assert (compaction.ended.outcome, compaction.text) == ("done", "")
    await rig.say("quince")
    assert "pearpear" not in rig.seen

    await rig.start(resume=first.started.conversation, resume_at=compaction.ended.checkpoint)
    await rig.say("fig")
    assert "pearpear" not in rig.seen and "quince" not in rig.seen
    await rig.start(resume=first.started.conversation, resume_at=first.ended.checkpoint)
    await rig.say("fig")
    assert "pearpear" in rig.seen and "plum" not in rig.seen


async def test_it_stops_at_any_moment_and_carries_on(rig):
    await rig.start("ask")
    await rig.agent.interrupt()

    for _ in range(2):
        await rig.send({"text": "Too soon", "gate": "never"})
        await rig.agent.interrupt()
        assert (await rig.next_turn()).ended.outcome == "stopped"

    await rig.send({"text": "Half way", "gate": "streaming"})
    await until(lambda: rig.api.waiting["streaming"])
    await rig.agent.interrupt()
    assert (await rig.next_turn()).ended.outcome == "stopped"

    await rig.send({"shell": "touch ran"})
    await until(lambda: rig.person.asked)
    await rig.agent.interrupt()
    assert (await rig.next_turn()).ended.outcome == "stopped"
    await until(lambda: rig.person.cancelled)

    assert (await rig.say("Still there?")).text == "ok"
    assert not (rig.root / "ran").exists()


async def test_it_ends_a_running_command_on_stop_and_everything_on_close(rig):
    await rig.start()
    await rig.send({"shell": "sleep 301"})
    await until(lambda: is_running(rig, "sleep 301"))
    await rig.agent.interrupt()
    assert (await rig.next_turn()).ended.outcome == "stopped"
    await until(lambda: not is_running(rig, "sleep 301"))

    await rig.send({"shell": "setsid sleep 302 & sleep 303"})
    await until(lambda: is_running(rig, "sleep 302"))
    await rig.agent.close()
    await rig.agent.close()
    assert processes_in(rig) == []
    assert [event async for event in rig.events]


async def test_it_dies_with_its_node(rig):
    prompt = script({"shell": "setsid sleep 304 & sleep 305"})
    arguments = [rig.name, rig.base, rig.api.url, prompt]
    env = {"HOME": str(Path.home()), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-m", "tests.agents.node", *arguments], env=env
    ) as node:
        try:
            await until(lambda: is_running(rig, "sleep 304"))
        finally:
            node.kill()
    await until(lambda: not processes_in(rig))


async def test_it_reports_a_crash_and_resumes_after_it(rig):
    await rig.start()
    first = await rig.say("apricot")
    for process in processes_in(rig):
        if process in psutil.Process().children():
            process.kill()
    with pytest.raises(AgentError) as raised:
        await rig.next_turn()
    assert raised.value.fault == Fault.CRASHED
    with pytest.raises(AgentError):
        await rig.say("Anyone?")

    await rig.start(resume=first.started.conversation)
    await rig.say("banana")
    assert "apricot" in rig.seen


async def test_it_names_each_failure_of_the_api(rig):
    await rig.start()
    at_once = {"retry-after": "0", "x-should-retry": "false"}
    too_long = {"message": "prompt is too long", "code": "context_length_exceeded"}
    no_credit = {"message": "Your credit balance is too low", "code": "insufficient_quota"}
    for step, fault in [
        ({"status": 400, **no_credit}, Fault.NO_CREDIT),
        ({"status": 400, "message": "You have reached your API usage limits"}, Fault.NO_CREDIT),
        ({"status": 404, "code": "model_not_found"}, Fault.BAD_MODEL),
        ({"status": 429, "headers": at_once}, Fault.RATE_LIMITED),
        ({"status": 503, "headers": at_once}, Fault.OVERLOADED),
    ]:
        turn = await rig.play(step)
        assert (turn.ended.outcome, turn.ended.fault, turn.text) == ("failed", fault, "")

    turn = await rig.play({"status": 500, "times": 1, "text": "Second time lucky."})
    assert turn.of(Retrying) and turn.text == "Second time lucky."

    for breaks in ("cut", "error"):
        turn = await rig.play({"breaks": breaks, "times": 1, "text": "Whole at last."})
        assert (turn.ended.outcome, turn.text) == ("done", "Whole at last.")

    rig.budget.refusal = "The daily budget of $5 is spent. It resets at midnight."
    turn = await rig.say("More?")
    assert (turn.ended.outcome, turn.ended.detail) == ("failed", rig.budget.refusal)
    assert not turn.of(Retrying)

    await rig.start(key="bad")
    rig.budget.refusal = ""
    assert (await rig.say("Hello")).ended.fault == Fault.BAD_KEY
    await rig.start()
    assert (await rig.play({"status": 400, **too_long})).ended.fault == Fault.CONTEXT_FULL


async def test_it_says_that_it_is_retrying_when_nothing_answers(rig, monkeypatch):
    monkeypatch.setattr("sessions.agents.faults.RETRIES", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        await rig.start(access=ModelAccess(f"http://127.0.0.1:{closed.getsockname()[1]}", "key"))
        turn = await rig.say("Hello")
    assert turn.of(Retrying) and turn.ended.fault == Fault.UNREACHABLE


async def test_it_runs_our_tools_unasked(rig):
    async def send_file(arguments):
        if arguments["path"] == "big":
            raise ToolRefused("That file is too large.")
        return f"Sent {arguments['path']}."

    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    tools = (Tool("send_file", "Send a file.", schema, send_file),)
    await rig.start("off", tools=tools)
    first = await rig.play({"call": "send_file", "input": {"path": "a"}})
    assert [(call.name, call.summary) for call in first.of(ToolCall)] == [("send_file", "a")]
    assert first.output == "Sent a."

    await rig.start("off", tools=tools, resume=first.started.conversation)
    (result,) = (await rig.play({"call": "send_file", "input": {"path": "big"}})).of(ToolResult)
    assert result.failed and "too large" in result.output and "too large" in rig.seen
    assert rig.person.asked == []


async def test_it_uses_a_model_and_effort_that_it_advertises(rig):
    await rig.start()
    models = (await rig.agent.catalog()).models
    assert sum(model.default for model in models) == 1
    assert rig.api.requests == []

    model = next(model for model in reversed(models) if "high" in model.efforts)
    await rig.start(model=model.id, effort="high")
    await rig.say("Hello")
    assert model.id in rig.api.requests[-1].body["model"]
    assert '"effort": "high"' in rig.seen


def test_it_says_how_to_install_a_missing_agent(monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    with pytest.raises(AgentError, match=r"pip install .*\[codex\]") as raised:
        registry.load("codex")
    assert raised.value.fault == Fault.NOT_INSTALLED
