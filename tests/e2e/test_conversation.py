import re

from access.models import Tenant
from sessions.models import Turn
from tests.doubles.script import script
from tests.harness import wait_until


def test_it_pairs_approves_a_command_and_remembers_across_a_restart(new_yard, doubles):
    yard = new_yard(template=None)
    node = yard.start()
    assert "Sign in with this link" in node.output
    bot, project = doubles.telegram.add_bot(), yard.folder / "project"
    project.mkdir()
    given = {"TELEGRAM_TOKEN": bot.token, "ANTHROPIC_KEY": "sk-dummy-first-run"}
    yard.run("bot", "add", "home", "--dir", project, "--confinement", "host", **given)
    wait_until(lambda: f"https://t.me/{bot.username}?start=" in node.output, "an invite link")

    person = bot.user(id=77, name="Newcomer")
    person.say("words of a stranger")
    code = re.search(r"\b[A-Z2-9]{6}\b", person.wait_for("pairing code").text)[0]
    yard.run("pair", code.lower())
    person.wait_for("paired, as an owner")
    assert yard.run("pair", code, check=False).returncode == 1

    person.say("remember tangerine " + script({"shell": "echo hi > made.txt"}, {"text": "Made."}))
    request = person.wait_for("Allow Bash?")
    assert "echo hi > made.txt" in request.text
    assert not (project / "made.txt").exists()
    person.press("Allow", request)
    person.wait_for("Made.")
    assert (project / "made.txt").read_text() == "hi\n"

    assert node.stop() == 0
    yard.start()
    person.say(script({"text": "Still here."}))
    person.wait_for("Still here.")
    calls = [str(r.body) for r in doubles.anthropic.requests if r.key == given["ANTHROPIC_KEY"]]
    assert "tangerine" in calls[-1]
    assert not any("words of a stranger" in call for call in calls)


def test_it_streams_a_draft_and_ends_in_one_message(door):
    door.owner.say(script({"text": "First `List<String>` in __init__.py", "gate": "draft"}))
    door.owner.wait_draft("First")
    assert door.owner.messages == []
    door.api.open("draft")
    door.owner.wait_for("First")
    door.wait_idle()
    assert door.owner.texts == ["First List<String> in __init__.py"]


def test_it_batches_messages_sent_during_a_turn_while_other_chats_go_on(door):
    door.owner.say(script({"text": "Slow answer", "gate": "batch"}))
    door.owner.wait_draft("Slow")
    door.owner.say("second thought")
    door.owner.say("third thought " + script({"text": "Both seen."}))
    door.owner.wait_for("Queued")
    door.owner.wait_for("Queued")
    door.guest.say(script({"text": "Meanwhile."}))
    door.guest.wait_for("Meanwhile.")

    door.api.open("batch")
    door.owner.wait_for("Both seen.")
    turns = door.turns.filter(person__name="Owner")
    assert turns.count() == 2
    assert turns.last().prompt.startswith("second thought\n\nthird thought")


def test_it_refuses_aloud_past_the_cap_and_stop_jumps_the_queue(door):
    door.owner.say(script({"text": "Never ending", "gate": "never"}))
    door.owner.wait_draft("Never")
    for number in range(51):
        door.owner.say(f"message {number}")
    wait_until(lambda: door.bot.outbox.filter(params__text__icontains="not accepted").exists())
    door.owner.say("/stop")
    door.owner.wait_for("Stopped, and dropped 50 waiting messages.")
    door.wait_idle()
    assert door.turns.first().state == Turn.State.STOPPED
    assert len(door.model_calls) == 1


def test_it_answers_a_long_paste_as_one_turn(door):
    paste = "x" * 9000 + script({"text": "Whole."})
    for start in range(0, len(paste), 4096):
        door.owner.say(paste[start : start + 4096])
    door.owner.wait_for("Whole.")
    assert [turn.prompt for turn in door.turns] == [paste]


def test_it_forgets_on_new_and_explains_itself(door):
    door.owner.say("marmalade " + script({"text": "Noted."}))
    door.owner.wait_for("Noted.")
    for command, expected in [
        ("/status", "Idle"),
        ("/stop", "Nothing is running"),
        ("/start", "Claude Agent in workspace"),
        ("/help", "/stop"),
        ("/new", "new session"),
    ]:
        door.owner.say(command)
        door.owner.wait_for(expected)
    door.owner.say(script({"text": "Blank slate."}))
    door.owner.wait_for("Blank slate.")
    assert "marmalade" not in door.model_saw()
    wait_until(lambda: {"start", "help", "new", "status", "stop"} <= set(door.telegram.commands))


def test_it_delivers_a_long_answer_whole(door):
    door.owner.say(script({"text": "line of words 😀\n\n", "repeat": 900}))
    wait_until(lambda: "".join(door.owner.texts).count("line of words 😀") == 900, "every line")


def test_it_answers_from_a_sandbox(yard, needs_sandbox):
    door = yard.add_bot(confinement="")
    door.owner.say(script({"shell": "hostname > where.txt"}, {"text": "Ran."}))
    door.owner.wait_for("Ran.")
    assert (door.root / "where.txt").read_text() == "sandbox\n"


def test_it_holds_a_tenant_to_its_cap_on_turns(yard, door):
    Tenant.objects.filter(pk=door.bot.tenant_id).update(max_turns=1)
    neighbour = yard.add_bot()
    door.owner.say(script({"text": "Holding the place.", "gate": "cap"}))
    door.owner.wait_draft("Holding")
    door.guest.say(script({"text": "Had to wait."}))
    neighbour.owner.say(script({"text": "Did not wait."}))
    neighbour.owner.wait_for("Did not wait.")
    door.guest.wait_for("starts after them")
    door.api.open("cap")
    door.guest.wait_for("Had to wait.")
    assert len(door.guest.messages) == 2
    first, second = door.turns
    assert second.started_at >= first.ended_at
