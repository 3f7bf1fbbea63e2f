"""Settings, commands and faults that arrive while an agent is at work."""

import socket

from access.audit import COMMAND_LINE
from sessions.actions import turns
from sessions.actions.errands import send_errand
from sessions.actions.workspaces import save_workspace
from sessions.models import Errand, Turn
from tests.doubles.script import script
from tests.harness import wait_until

WAIT_FOR_GO = "touch started; until [ -e go ]; do sleep 0.05; done"


def change(door, **fields):
    workspace = door.workspace
    for name, value in fields.items():
        setattr(workspace, name, value)
    save_workspace(COMMAND_LINE, workspace)


def test_it_cuts_off_a_turn_whose_workspace_is_tightened(yard):
    door = yard.add_bot(shell="auto")
    door.owner.say(script({"shell": WAIT_FOR_GO}, {"shell": "touch late"}))
    wait_until((door.root / "started").exists, "the command to start")
    change(door, prompt="A new prompt can wait for the next turn.")
    for _ in range(2):
        send_errand(door.turns.get().session, "stop", up_to=0)
        wait_until(lambda: not Errand.objects.exists(), "the node to look again")
    assert door.turns.get().state == Turn.State.RUNNING

    change(door, shell="off")
    assert door.owner.wait_for("settings or key changed").buttons == ["Continue"]
    (door.root / "go").touch()
    door.ask(script({"shell": "touch late"}, {"text": "No shell."}), "No shell.")
    assert not (door.root / "late").exists()


def test_it_ends_background_work_that_holds_a_deleted_key(yard):
    door = yard.add_bot(shell="auto")
    door.ask(script({"shell": WAIT_FOR_GO, "background": True}, {"text": "Begun."}), "Begun.")
    door.bot.tenant.credentials.all().delete()
    door.owner.wait_for("background work")
    (door.root / "go").touch()
    door.ask("still there?", "no API key")
    assert len(door.model_calls) == 2


def test_it_does_not_run_a_command_allowed_after_the_shell_was_turned_off(door):
    request = door.ask("/cmd touch late", "touch late")
    change(door, shell="off")
    door.owner.press("Allow", request)
    door.owner.wait_for("shell is off")
    assert not (door.root / "late").exists()


def test_it_kills_an_agent_that_a_command_is_still_starting(yard):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        door = yard.add_bot(git_url=f"http://127.0.0.1:{silent.getsockname()[1]}/slow.git")
        door.owner.say("/model")
        with silent.accept()[0]:
            door.ask("/kill", "before it had started")
            wait_until(lambda: not Errand.objects.exists(), "both commands to end")


def test_it_starts_no_turn_before_an_earlier_command_whose_hint_was_lost(door):
    door.ask(script({"text": "Ready."}), "Ready.")
    door.wait_idle()
    # A row with no hint, and then a message whose hint arrives at once.
    Errand.objects.create(session=door.turns.get().session, name="kill")
    door.owner.say(script({"text": "Not killed.", "gate": "after-kill"}))
    wait_until(lambda: not Errand.objects.exists(), "the kill")
    door.api.open("after-kill")
    door.owner.wait_for("Not killed.")


def test_it_carries_on_after_a_receiver_fails_and_an_errand_is_unknown(new_yard):
    yard = new_yard()
    door = yard.add_bot()
    yard.start()
    door.ask(script({"text": "Ready."}), "Ready.")
    session = door.turns.get().session
    # The receiver that concludes a summary cannot do without the id that this one lacks.
    broken = {"extras": {"summary": "condense"}, "quiet": True}
    turn, _ = turns.submit(session, "sum up", Turn.Origin.CHAT, **broken)
    door.owner.wait_for("error of its own")
    assert door.turns.get(pk=turn.pk).state == Turn.State.FAILED
    send_errand(session, "from another version")
    door.owner.wait_for("was updated")
    door.ask(script({"text": "Still here."}), "Still here.")
    assert len(door.model_calls) == 3

    yard.crash()
    assert "KeyError" in yard.nodes.pop().output
    Errand.objects.create(session=session, name="from another version", started=True)
    yard.start()
    door.ask(script({"text": "And again."}), "And again.")
