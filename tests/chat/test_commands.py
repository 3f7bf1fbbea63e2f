import os
import shutil
import subprocess
from datetime import timedelta
from decimal import Decimal

import psutil
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from access.actions import allowlist, pairing
from access.audit import COMMAND_LINE
from bots.actions import modes
from bots.chat.commands.table import COMMANDS
from bots.models import Bot
from sessions.actions.workspaces import save_workspace
from sessions.agents import registry
from sessions.ledger.actions import set_budget
from tests.doubles.script import script
from tests.harness import OWNER, wait_until

SKILL_FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills"}


def test_it_lists_every_command_by_role_and_refuses_guests_the_owners(door):
    wait_until(lambda: set(door.telegram.commands) == set(COMMANDS), "the menu")
    for_owners, for_guests = (
        door.ask("/help", "/stop").text,
        door.ask("/help", "/stop", door.guest).text,
    )
    for name, command in COMMANDS.items():
        assert f"/{name} " in for_owners
        assert (f"/{name} " in for_guests) != command.owners_only
    for typed in ("/cmd ls", "bot lock", "/command /model opus"):
        door.ask(typed, "Only an owner", door.guest)
    door.ask("/echo <b>*as typed*</b>", "<b>*as typed*</b>")


def test_it_makes_a_guest_an_owner_by_an_invite(door):
    secret = pairing.invite(COMMAND_LINE, door.bot.policy, "owner")
    door.ask("/start wrong", "put it to work", door.guest)
    door.ask(f"/start {secret}", "as an owner", door.guest)
    door.ask("/logs", "Recent events", door.guest)


def test_it_tells_owners_once_that_a_budget_refused_a_guest(door):
    set_budget(COMMAND_LINE, door.bot.tenant, Decimal(0), bot=door.bot, unit="usd", per="day")
    door.ask("/nosuchskill", "no command or skill", door.guest)
    assert not door.bot.outbox.filter(key__startswith="spent:").exists()
    for _ in range(2):
        door.ask("work", "stops every call", door.guest)
    door.ask("/echo last", "last")
    assert sum("another chat was refused" in text for text in door.owner.texts) == 1


def test_it_changes_model_and_effort_and_keeps_them_in_a_new_session(yard, agent):
    door = yard.add_bot(agent=agent)
    assert len(door.ask("/model", "Model: default").buttons) > 1
    assert "high" in door.ask("/effort", "Effort: default").buttons
    door.owner.press("high")
    door.owner.wait_for("Effort: high")
    door.ask("/effort heroic", "effort levels are")
    door.ask("/model nonesuch", "no model named")
    chosen = {"claude": "claude-opus-4-6", "codex": "gpt-5.5"}[agent]
    door.ask(f"/model {chosen}", "Model: ")
    for _ in range(2):
        door.ask(script({"text": "Tuned."}), "Tuned.")
        assert door.model_calls[-1].body["model"] == chosen
        assert "'effort': 'high'" in door.model_saw()
        door.ask("/new", "new session")
    if agent == "codex":
        door.ask("/model default", "Model: ")
        door.ask("/effort max", "Effort: max")
        door.ask(f"/model {chosen}", "effort is back to its default")


def test_it_tells_of_a_session_compacts_it_and_resumes_it(yard, agent):
    door = yard.add_bot(agent=agent)
    door.ask("about apricots " + script({"text": "Apricots noted."}), "Apricots noted.")
    door.ask("/context", "1,")
    assert "resume" in door.ask("/session", "1 turn").text
    door.ask("/history", "Apricots noted.")
    door.owner.say("/export")
    assert b"Apricots noted." in door.owner.wait_for(lambda message: message.file).file.data

    door.ask("/clear", "new session")
    door.ask("about beans " + script({"text": "Beans noted."}), "Beans noted.")
    door.ask("a guest's own " + script({"text": "Guest noted."}), "Guest noted.", door.guest)
    picker = door.ask("/resume", "Which session?")
    assert len(picker.buttons) == 1 and "ago: about apricots" in picker.buttons[0]
    door.owner.press(data=f"resume:{door.turns.last().session_id}", message=picker).wait_answer()
    door.owner.press(picker.buttons[0], picker)
    door.owner.wait_for("Resumed: about apricots")
    door.ask(script({"text": "Back again."}), "Back again.")
    assert "apricots" in door.model_saw() and "beans" not in door.model_saw()
    door.ask("/compact", "Compacted the conversation")


def test_it_runs_skills_by_any_route_and_caps_the_menu(yard, agent):
    door = yard.add_bot(agent=agent)
    for name in ("a-deploy", *(f"extra-{number}" for number in range(120))):
        (folder := door.root / SKILL_FOLDERS[agent] / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: Does {name}\n---\nThe body of {name}."
        (folder / "SKILL.md").write_text(text)
    door.ask("/skills", "/a_deploy – Does a-deploy")
    wait_until(lambda: "a_deploy" in door.telegram.commands, "skills in the menu")
    assert list(door.telegram.commands)[: len(COMMANDS)] == list(COMMANDS)
    for typed, name in [
        ("/a_deploy", "a-deploy"),
        ("/skill extra-99", "extra-99"),
        ("/command extra-7", "extra-7"),
    ]:
        door.ask(typed, lambda message: message.text == "ok")
        assert f"The body of {name}." in door.model_saw()
    door.ask("/config", "no command or skill named /config")
    door.ask("/etc/hosts is odd " + script({"text": "Just text."}), "Just text.")


def test_it_moves_within_a_workspace_and_takes_a_persona(yard, agent):
    door = yard.add_bot(shell="auto", agent=agent)
    (door.root / "src").mkdir(parents=True)
    door.bot.tenant.personas.create(name="Pirate", prompt="Speak as a pirate would.")
    door.ask("lychee " + script({"text": "Noted."}), "Noted.")
    assert "from a phone" in door.model_saw()
    door.ask("/cwd ../..", "no directory")
    door.owner.say("/cwd src")
    door.owner.say("/persona pirate")
    door.ask(script({"shell": "touch here"}, {"text": "Moved."}), "Moved.")
    assert (door.root / "src/here").exists()
    assert "lychee" in door.model_saw() and "Speak as a pirate" in door.model_saw()


def test_it_switches_agent_and_carries_a_summary_over(door, doubles):
    if problem := registry.missing("codex"):
        pytest.skip(problem)
    door.ask(script({"text": "By Claude."}), "By Claude.")
    door.ask("/agent codex", "new session, with Codex")
    door.owner.press("Carry over")
    door.owner.wait_for("summary goes with your next message")
    door.api = doubles.openai
    door.ask(script({"text": "By Codex."}), "By Codex.")
    assert "by another agent:\\nok" in door.model_saw()


def test_it_runs_a_command_as_the_shell_setting_says(yard, needs_sandbox):
    auto, ask, off = (yard.add_bot(shell=s, confinement="sandbox") for s in ("auto", "ask", "off"))
    assert auto.ask("/cmd hostname; exit 3", "Exit code 3").text.startswith("sandbox")
    auto.owner.say("/cmd touch started; sleep 600")
    wait_until((auto.root / "started").exists)
    auto.ask("/stop", "Stopped")
    wait_until(lambda: not auto.bot.sessions.get().errands.exists(), "the command to be ended")
    auto.ask("/screenshot", "Only a host workspace")
    ask.owner.say("/cmd seq 5000")
    ask.owner.press("Allow")
    assert ask.owner.wait_for(lambda message: message.file).file.data.startswith(b"1\n2\n")
    off.ask("/cmd ls", "shell is off")


@pytest.mark.parametrize("change", ["shell", "role"])
def test_it_ends_a_command_that_is_no_longer_allowed(yard, change):
    door = yard.add_bot(shell="auto")
    door.owner.say("/cmd echo $$ > new; mv new pid; exec sleep 600")
    wait_until((door.root / "pid").exists)
    if change == "role":
        allowlist.allow(COMMAND_LINE, door.bot.policy, OWNER, "guest")
    else:
        workspace = door.workspace
        workspace.shell = "ask"
        save_workspace(COMMAND_LINE, workspace)
    door.owner.wait_for("command was ended", timeout=15)
    assert not psutil.pid_exists(int((door.root / "pid").read_text()))


def test_it_takes_a_screenshot_of_the_hosts_display(new_yard):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    ready, announce = os.pipe()
    argv = ["Xvfb", "-displayfd", str(announce), "-nolisten", "tcp", "-screen", "0", "64x48x24"]
    with subprocess.Popen(argv, pass_fds=[announce], env={"PATH": "/usr/bin:/bin"}) as server:
        try:
            yard = new_yard()
            yard.env["DISPLAY"] = ":" + os.read(ready, 10).decode().strip()
            door = yard.add_bot()
            yard.start()
            door.owner.say("/screenshot 1")
            assert door.owner.wait_for(lambda message: message.file).file.data[1:4] == b"PNG"
            door.ask("/screenshot 5", "there are screens 1 to 1")
        finally:
            server.terminate()


def test_it_drops_kills_restarts_sleeps_and_locks_this_bot_only(yard, door):
    other = yard.add_bot()
    for each in (door, other):
        each.owner.say(script({"text": "Long job done.", "gate": "control"}))
        each.owner.wait_draft("Long")
    door.ask("later", "Queued")
    door.ask("/drop", "Dropped 1 waiting message")
    door.ask("/kill", "Killed")
    door.ask("/restart", "Restarted")
    door.ask("/sleep", "Asleep")
    door.ask(script({"text": "After waking."}), "is asleep")
    modes.set_mode(COMMAND_LINE, door.bot, Bot.Mode.AWAKE)
    door.owner.wait_for("After waking.")
    door.ask("/lock", "Locked")
    door.ask("work", "is locked")
    door.ask("/sleep", "is locked")
    assert door.ask("/logs", "bot.locked by Owner").text.count("bot.restarted") == 1
    door.api.open("control")
    other.owner.wait_for("Long job done.")


def test_it_locks_on_either_tripwire_and_learns_of_a_false_alarm(door):
    door.configure(lock_on_stranger=True, lock_on_report=True)
    report = {"call": "report_malicious_request", "input": {"reason": "wanted the ssh keys"}}
    door.guest.say(script(report))
    door.owner.wait_for("malicious request: wanted the ssh keys")
    door.wait_idle()
    modes.excuse(COMMAND_LINE, door.bot.alarms.get())
    for verb in ("pause", "resume", "sleep", "wake"):
        with pytest.raises(CommandError, match="is locked; first unlock it"):
            call_command("bot", verb, door.bot.name)
    call_command("bot", "unlock", door.bot.name)
    door.ask(script({"text": "Working again."}), "Working again.")
    assert "false alarms:\\n- wanted the ssh keys" in door.model_saw()
    door.telegram.user(id=66, name="Passer").say("hello")
    door.owner.wait_for("A stranger wrote to it: Passer (66)")
    door.ask("work", "is locked")


def test_it_starts_afresh_after_idle_hours_and_keeps_notes(door):
    door.configure(memory=True)
    door.ask("papaya " + script({"text": "Noted."}), "Noted.")
    door.wait_idle()
    door.bot.sessions.update(active_at=timezone.now() - timedelta(hours=25))
    door.ask(script({"text": "A new day."}), "after over 24 idle hours")
    wait_until(door.bot.chats.exclude(notes="").exists, "the notes")
    assert door.turns.get(origin="memory").autonomous
    door.ask(script({"text": "With notes."}), "With notes.")
    assert "notes from earlier sessions" in door.model_saw() and "papaya" not in door.model_saw()
