"""The official MCP client, `botyard mcp` and a real node."""

import json
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from django.utils import timezone
from mcp import types
from mcp.shared.exceptions import MCPError

from access.models import ApiToken, Policy
from bots import status
from bots.models import Bot, Incoming, SpeechEndpoint, Terminal
from botyard.core.models import Node
from tests.doubles.script import script
from tests.harness import GUEST, OWNER, wait_until
from tests.terminals.clients import token_for
from tests.voice.notes import note


def health(door):
    return status.bots(Bot.objects.filter(pk=door.bot.pk))[0]


def wait_acknowledged(door):
    wait_until(lambda: not health(door).waiting, "an acknowledgement")


def test_it_talks_through_every_tool(yard, door, open_terminal, tmp_path):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/telegram.json").write_text(json.dumps({"bots": [door.bot.name]}))
    (tmp_path / "report.txt").write_text("all green")
    terminal = open_terminal(yard, token_for(door))
    assert "claude/channel" in terminal.client.server_capabilities.experimental
    assert len(terminal.portal.call(terminal.client.list_tools).tools) == 8
    terminal.call("connect", label="laptop")
    door.guest.wait_for(f"terminal laptop in {tmp_path}")

    question = door.owner.send_document(b"figures", "../q3.csv", caption="read this")
    [message] = terminal.call("wait_for_message")["messages"]
    assert (message["text"], message["bot"]) == ("read this", door.bot.name)
    saved = Path(
        terminal.call("download_attachment", file_id=message["attachment_file_id"])["path"]
    )
    assert saved.read_bytes() == b"figures" and saved.parent.parent == tmp_path

    chat = {"chat_id": message["chat_id"]}
    terminal.call("react", **chat, message_id=message["message_id"], emoji="👍")
    assert door.owner.reactions == {question.id: "👍"}
    [sent] = terminal.call("reply", **chat, text="**Reading**", files=["report.txt"])[
        "message_ids"
    ]
    assert door.owner.wait_for("Reading").id == sent
    terminal.call("edit_message", **chat, message_id=sent, text="Read.")
    assert door.owner.wait_for("Read.").id == sent
    assert door.owner.wait_for(lambda m: m.file).file.data == b"all green"

    assert "not allowed" in terminal.refusal("reply", chat_id=4242, text="hello")
    assert "outside the project" in terminal.refusal("reply", **chat, files=[__file__])
    assert "chat_id" in terminal.refusal("reply", text="to nobody")
    ping = door.owner.wait_for("terminal laptop")
    assert "not sent with" in terminal.refusal(
        "edit_message", **chat, message_id=ping.id, text="x"
    )

    for command, answer in {
        "/status": "Connected to terminal laptop",
        "/new": "keeps its own session",
        "/stop": "only at its keyboard",
        "/plan": "This bot reaches the terminal",
        "/compact": "Do that there",
    }.items():
        door.owner.say(command)
        door.owner.wait_for(answer)
    assert terminal.read(timeout=0) == []
    assert terminal.call("status")["holding"] == [door.bot.name]
    terminal.call("disconnect")
    door.owner.wait_for("let go of this bot")
    assert not door.turns.exists()


def test_it_moves_between_terminals_and_loses_nothing_when_one_is_killed(
    yard, door, open_terminal
):
    other = yard.add_bot(tenant=door.bot.tenant.name)
    first, second = (open_terminal(yard, token_for(door)) for _ in range(2))
    first.call("connect", bot=door.bot.name, label="desk")
    first.call("connect", bot=other.bot.name)
    door.owner.say("one")
    other.owner.say("aside")
    wait_until(lambda: len(first.pushes) == 2)
    assert sorted(first.read()) == ["aside", "one"]
    assert "Say which bot" in first.refusal("reply", chat_id=OWNER, text="which?")
    wait_acknowledged(door)

    door.owner.say("two")
    first.pushed("two")
    second.call("connect", bot=door.bot.name, label="sofa")
    first.pushed("terminal sofa")
    assert second.read() == ["two"]
    [notice] = first.read()
    assert "no longer holds" in notice
    first.call("reply", bot=door.bot.name, chat_id=OWNER, text="Sending takes no claim.")
    door.owner.wait_for("Sending takes no claim.")

    door.owner.say("three")
    second.pushed("three")
    second.process.kill()
    wait_until(lambda: health(door).stale, "a stale claim")
    assert "(stale)" in yard.run("status").stdout
    door.owner.say("four")
    door.owner.wait_for("is not answering")
    first.call("connect", bot=door.bot.name)
    assert first.read() == ["three", "four"]

    first.process.terminate()
    wait_until(lambda: health(door).claim is None and health(other).claim is None)


def test_it_serves_a_client_that_only_reads_notifications(yard, door, open_terminal):
    terminal = open_terminal(yard, token_for(door))
    terminal.call("connect", bot=door.bot.name)
    door.guest.say("deploy it")
    meta = terminal.pushed("deploy it")["meta"]
    assert (meta["bot"], meta["user_id"], meta["role"]) == (door.bot.name, str(GUEST), "guest")
    assert health(door).waiting == 1
    terminal.call("reply", chat_id=meta["chat_id"], text="On it.")
    wait_acknowledged(door)

    terminal.ask_permission(request_id="abcde", tool_name="Bash", input_preview="make deploy")
    prompt = door.owner.wait_for("make deploy")
    forged = door.guest.press(data=prompt.button("Allow")["callback_data"])
    assert "Only an owner" in forged.wait_answer()
    door.owner.press("Deny", prompt)
    door.owner.wait_for("Denied by Owner")
    assert wait_until(lambda: terminal.verdicts) == [{"request_id": "abcde", "behavior": "deny"}]

    long = f"echo {'😀' * 3400}; rm -rf build"
    terminal.ask_permission(request_id="fghij", tool_name="Bash", input_preview=long)
    assert door.owner.wait_for(lambda m: m.file).file.data.decode() == long
    prompt = door.owner.wait_for("rm -rf build")
    door.owner.press("Allow", prompt)
    assert door.owner.wait_for("Allowed by Owner").id == prompt.id

    door.guest.say("and then?")
    terminal.pushed("and then?")
    wait_acknowledged(door)
    assert terminal.read(timeout=0) == []
    assert [push["content"] for push in terminal.pushes] == ["deploy it", "and then?"]


def test_it_passes_on_the_words_of_a_voice_note_or_else_the_recording(yard, door, open_terminal):
    endpoint = {"url": yard.doubles.openai.url, "key": door.key, "private": True}
    SpeechEndpoint.objects.create(tenant=door.bot.tenant, **endpoint)
    terminal, audio = open_terminal(yard, token_for(door)), note("short_speech.ogg").audio
    terminal.call("connect", bot=door.bot.name)
    door.owner.send_voice(audio)
    door.owner.say("typed after it")
    heard = door.owner.wait_for("🎤").text.removeprefix("🎤 ")
    assert terminal.pushed(heard)["meta"]["transcribed"] == "true"
    terminal.pushed("typed after it")
    assert terminal.read() == [heard, "typed after it"]

    door.telegram.fail("getFile", status=400, description="Bad Request: wrong file_id", times=1)
    door.owner.send_voice(audio)
    door.owner.wait_for("gets only the recording")
    [message] = terminal.call("wait_for_message")["messages"]
    assert message["text"] == "(voice)" and "transcribed" not in message
    saved = terminal.call("download_attachment", file_id=message["attachment_file_id"])
    assert Path(saved["path"]).read_bytes() == audio


def test_it_keeps_to_the_protocol_in_long_cancelled_and_wrong_calls(yard, door, open_terminal):
    terminal = open_terminal(yard, token_for(door))
    run, client = terminal.portal.call, terminal.client
    terminal.call("connect", bot=door.bot.name)
    with pytest.raises(MCPError, match="no such tool") as unknown:
        run(client.call_tool, "send", {})
    assert unknown.value.code == types.INVALID_PARAMS
    assert "thread" in terminal.refusal("reply", chat_id=OWNER, text="Where?", thread=5)
    assert "Cannot read" in terminal.refusal("reply", chat_id=OWNER, files=["a\0b"])

    async def speak(*progress):
        door.owner.say("at last")

    waited = run(partial(client.call_tool, "wait_for_message", {}, progress_callback=speak))
    assert [each["text"] for each in waited.structured_content["messages"]] == ["at last"]

    # Cancellations that crossed the answers to every call so far.
    for request_id in range(10):
        params = types.CancelledNotificationParams(request_id=request_id)
        run(client.session.send_notification, types.CancelledNotification(params=params))
    assert terminal.read() == ["at last"]


def test_it_lists_a_fleet_in_part_with_its_own_bots_first(yard, door, open_terminal):
    tenant = door.bot.tenant
    for number in range(52):
        policy, paused = Policy.objects.create(tenant=tenant), Bot.Mode.PAUSED
        tenant.bots.create(name=f"a{number:02}", telegram_id=number, policy=policy, mode=paused)
    terminal = open_terminal(yard, token_for(door))
    terminal.call("connect", bot=door.bot.name)
    listed = terminal.call("status")
    assert (len(listed["bots"]), listed["bots"][0]["name"]) == (50, door.bot.name)
    assert listed["more"].startswith("3 more")
    assert [bot["name"] for bot in terminal.call("status", name="A5")["bots"]] == ["a50", "a51"]


def test_it_refuses_another_tenants_token_and_a_revoked_one(yard, door, open_terminal):
    rival = yard.add_bot()
    terminal = open_terminal(yard, token_for(rival))
    for name in (door.bot.name, f"{door.bot.tenant}/{door.bot.name}"):
        assert "has no bot named" in terminal.refusal("connect", bot=name)
        assert "has no bot named" in terminal.refusal("reply", bot=name, chat_id=OWNER, text="x")
    assert [bot["name"] for bot in terminal.call("status")["bots"]] == [rival.bot.name]
    assert health(door).claim == door.bot.name

    terminal.call("connect", bot=rival.bot.name)
    yard.run("token", "revoke", ApiToken.objects.get(tenant=rival.bot.tenant).pk)
    terminal.pushed("refused the API token")
    assert "revoked" in terminal.refusal("connect", bot=rival.bot.name)
    assert health(rival).claim is None


def test_it_reconnects_after_a_crash_and_falls_back_while_it_is_away(new_yard, open_terminal):
    yard = new_yard()
    door, url = yard.add_bot(), yard.start().url
    yard.run("connect", door.bot.name, door.bot.name, "--fallback")
    terminal = open_terminal(yard, token_for(door))
    terminal.call("connect", bot=door.bot.name)
    door.owner.say("before")
    terminal.pushed("before")

    yard.crash()
    door.owner.say("during")
    terminal.process.suspend()
    yard.start(wait=False, BIND=url.removeprefix("http://")).url = url
    yard.node.wait_healthy()
    terminal.process.resume()
    terminal.pushed("during")
    assert terminal.read() == ["before", "during"]
    assert len(terminal.pushes) == 2
    wait_acknowledged(door)

    terminal.process.suspend()
    long_ago = timezone.now() - timedelta(minutes=1)
    door.owner.say(script({"text": "The workspace answers."}))
    wait_until(lambda: Incoming.objects.filter(state="waiting").exists())
    Node.objects.update(started_at=long_ago)
    Terminal.objects.update(socket=None, seen_at=long_ago)
    door.owner.wait_for("stands in")
    door.owner.wait_for("The workspace answers.")
    terminal.process.resume()
    door.owner.wait_for("is back.")
    door.owner.say("after")
    terminal.pushed("after")
    assert terminal.read() == ["after"]


@pytest.mark.cluster
def test_it_reaches_a_socket_on_another_node(new_cluster, open_terminal):
    yard = new_cluster()
    door = yard.add_bot()
    yard.start(ROLES="bots", wait=False)
    yard.start(ROLES="web")
    terminal = open_terminal(yard, token_for(door))
    terminal.call("connect", bot=door.bot.name)
    door.owner.say("across")
    assert terminal.read() == ["across"]
    [sent] = terminal.call("reply", chat_id=OWNER, text="And back.")["message_ids"]
    assert door.owner.wait_for("And back.").id == sent
