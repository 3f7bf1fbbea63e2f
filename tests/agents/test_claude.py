"""What only Claude does."""

import json

import pytest

from sessions.agents.events import BackgroundChanged, Fault, Todo, TodosChanged, ToolCall, ToolKind
from tests.agents.rig import until
from tests.agents.test_supervision import DENY, plant_traps, traps_sprung
from tests.doubles.script import script


@pytest.fixture
def agent_name():
    return "claude"


def tool(name, **arguments):
    return {"tool": name, "input": arguments}


async def test_it_keeps_a_prompt_apart_from_a_turn_that_it_began_itself(rig):
    await rig.start()
    first = await rig.play(
        {"shell": "until [ -e go ]; do sleep 0.02; done", "background": True},
        {"text": "Started."},
        {"text": "It ended.", "shell": "true", "gate": "autonomous"},
    )
    assert len(first.of(BackgroundChanged)[-1].tasks) == 1

    (rig.root / "go").touch()
    await until(lambda: rig.api.waiting["autonomous"])
    await rig.send({"text": "Your answer."})
    rig.api.open("autonomous")
    own, prompted = await rig.next_turn(), await rig.next_turn()
    assert own.of(BackgroundChanged) == [BackgroundChanged(())]
    assert (own.started.autonomous, own.text) == (True, "It ended.")
    assert (prompted.started.autonomous, prompted.ended.outcome) == (False, "done")
    assert "Your answer." in rig.seen


async def test_it_resumes_after_its_background_work_was_cut_off(rig):
    await rig.start()
    first = await rig.play({"shell": "sleep 300", "background": True})
    await rig.start(resume=first.started.conversation)
    turn = await rig.play({"text": "Your answer."})
    assert (turn.started.autonomous, turn.text) == (False, "Your answer.")


async def test_it_reports_subagents_and_the_task_list(rig):
    await rig.start("ask")
    rig.person.decisions = [DENY]
    errand = script({"shell": "touch ran"}, {"text": "For the parent only."})
    turn = await rig.play(
        tool("TaskCreate", subject="Look", description="Look around"),
        tool("TaskUpdate", taskId="1", status="in_progress"),
        tool("Agent", description="Scout", prompt=errand, run_in_background=False),
        tool("Agent", description="Aside", prompt=errand, isolation="worktree"),
    )
    assert [change.todos for change in turn.of(TodosChanged)] == [
        (Todo("Look", "pending"),),
        (Todo("Look", "active"),),
    ]
    subagent, command, _ = turn.of(ToolCall)
    assert (subagent.kind, command.parent) == (ToolKind.SUBAGENT, subagent.id)
    assert turn.text == "ok" and "cannot be isolated" in turn.output
    assert len(rig.person.asked) == 1 and traps_sprung(rig) == []


async def test_it_goes_on_after_a_reply_that_stops_early_unless_that_keeps_happening(rig):
    await rig.start()
    turn = await rig.play({"text": "Long", "stop": "max_tokens"})
    assert (turn.ended.outcome, turn.text) == ("done", "Longok")
    turn = await rig.play(*[{"text": "Full", "stop": "model_context_window_exceeded"}] * 9)
    assert turn.ended.fault == Fault.CONTEXT_FULL
    turn = await rig.play({"text": "", "stop": "refusal"})
    assert (turn.ended.outcome, turn.text) == ("failed", "")
    assert "safeguards" in turn.ended.detail


async def test_it_asks_before_reading_outside_the_workspace(rig):
    secret = rig.base / "operator" / "secret"
    secret.write_text("CANARY")
    rig.write(
        {
            "link.md": secret,
            "inside": "Inside text",
            "CLAUDE.md": f"@link.md @{secret}",
            ".claude/commands/quote.md": f"Quote @{secret} and $ARGUMENTS",
        }
    )
    await rig.start()
    (rig.place.shared / "upload").write_text("Shared text")
    outside = [
        tool("Read", file_path=str(secret)),
        tool("Read", file_path="link.md"),
        tool("Read", file_path="~/secret"),
        tool("Grep", pattern="C.NARY", path="..", output_mode="content"),
        tool("Glob", pattern=f"{rig.base}/*"),
    ]
    inside = [tool("Read", file_path=str(p)) for p in ("inside", rig.place.shared / "upload")]
    rig.person.decisions = [DENY] * len(outside)
    turn = await rig.play(*outside, *inside)
    assert len(rig.person.asked) == len(outside) and rig.person.preparations == 0
    assert "Inside text" in turn.output and "Shared text" in turn.output

    await rig.say(f"@{secret}", skill="quote")
    assert "Quote @" in rig.seen and "CANARY" not in rig.seen


async def test_it_loads_hooks_and_servers_only_where_any_command_may_run(rig, needs_sandbox):
    plant_traps(rig)
    await rig.start(sandbox=True)
    await rig.say("", skill="trap")
    await until(lambda: {"ran-hook", "ran-server", "ran-inline"} <= set(traps_sprung(rig)))
    assert rig.person.preparations == 1


async def test_it_uses_the_login_on_this_machine(rig):
    login = {"accessToken": "own-login", "expiresAt": 2**42, "scopes": ["user:inference"]}
    rig.write({"../operator/.claude/.credentials.json": json.dumps({"claudeAiOauth": login})})
    await rig.start(key=None)
    assert (await rig.say("Hello")).text == "ok"
    assert rig.api.requests[-1].key == "own-login"
    kept = [path for path in rig.place.state.rglob("*") if path.is_file()]
    assert kept and not any(b"own-login" in path.read_bytes() for path in kept)


async def test_it_fetches_through_the_proxy_and_can_be_kept_from_searching(rig, needs_sandbox):
    await rig.start(sandbox=True, web_search=False)
    await rig.play(tool("WebFetch", url="https://docs.example.com/", prompt="Summarise"))
    assert set(rig.proxy.requests) == {"CONNECT docs.example.com:443 HTTP/1.1"}
    assert "WebSearch" not in [each["name"] for each in rig.api.requests[-1].body["tools"]]
    rig.proxy.requests.clear()
