import pytest

from access.actions import allowlist
from access.audit import COMMAND_LINE
from sessions.confinement.snapshotter.store import Store
from sessions.models import Errand
from tests.doubles.script import script
from tests.harness import GUEST, wait_until


@pytest.fixture
def worked(yard, agent, needs_git):
    """Two turns, whose shell commands each changed the files."""
    door = yard.add_bot(shell="auto", agent=agent)
    door.ask("first fig " + script({"shell": "echo one > a.txt"}, {"text": "One."}), "One.")
    change = {"shell": "echo two > a.txt; touch b.txt; mkdir .git; touch .git/HEAD"}
    door.ask("second yam " + script(change, {"text": "Two."}), "Two.")
    return door


def revert(door, message, choice):
    picker = door.ask("/revert", "before which message?")
    door.owner.press(message, picker)
    door.owner.wait_for("Restore what?")
    door.owner.press(choice, picker)


def state(door):
    """What the files hold, and what the agent remembers."""
    door.ask(script({"text": "Probed."}), "Probed.")
    remembered = [word for word in ("first fig", "second yam") if word in door.model_saw()]
    return (door.root / "a.txt").read_text(), (door.root / "b.txt").exists(), remembered


def test_it_restores_code_and_conversation_and_undoes_that(worked):
    assert "-one\n+two" in worked.ask("/diff", "+two").text
    revert(worked, "second yam", "Code and conversation")
    done = worked.owner.wait_for("Restored the code and the conversation")
    assert "2 files changed: a.txt, b.txt" in done.text
    assert state(worked) == ("one\n", False, ["first fig"])
    assert (worked.root / ".git/HEAD").exists()
    worked.owner.press("Undo", done)
    worked.owner.wait_for("Restored")
    assert state(worked) == ("two\n", True, ["first fig", "second yam"])


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
@pytest.mark.parametrize(
    ("choice", "reply", "expected"),
    [
        ("Code only", "Restored the code.", ("one\n", False, ["first fig", "second yam"])),
        ("Conversation only", "Restored the conversation.", ("two\n", True, ["first fig"])),
        ("Summarise", "Summarised from there.", ("two\n", True, ["first fig"])),
        ("Cancel", "Nothing was changed.", ("two\n", True, ["first fig", "second yam"])),
    ],
)
def test_it_restores_only_what_is_chosen(worked, choice, reply, expected):
    revert(worked, "second yam", choice)
    worked.owner.wait_for(reply)
    assert state(worked) == expected
    assert ("What followed, in short" in worked.model_saw()) == (choice == "Summarise")


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_it_refuses_while_another_session_works_there(worked):
    worked.guest.say(script({"text": "Busy here.", "gate": "revert-busy"}))
    worked.guest.wait_draft("Busy")
    revert(worked, "first fig", "Code only")
    worked.owner.wait_for("Another session is working")
    worked.ask("/stop", "Stopped", worked.guest)
    worked.wait_idle()
    worked.owner.say("/cmd touch started; sleep 600")
    wait_until((worked.root / "started").exists)
    revert(worked, "first fig", "Code only")
    worked.owner.wait_for("A /cmd is")
    assert (worked.root / "b.txt").exists()


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_it_holds_other_work_back_while_files_are_restored(worked):
    with Store(worked.workspace.own_dir / "snapshots").locked():
        revert(worked, "second yam", "Code only")
        wait_until(Errand.objects.filter(name="revert", started=True).exists)
        worked.guest.say(script({"shell": "cp a.txt seen.txt"}, {"text": "Copied."}))
        worked.guest.wait_for("being restored", timeout=15)
        assert worked.turns.last().state == "queued"
        allowlist.allow(COMMAND_LINE, worked.bot.policy, GUEST, "owner")
        worked.ask("/cmd true", "Send that again in a moment", worked.guest)
    worked.guest.wait_for("Copied.")
    assert (worked.root / "seen.txt").read_text() == "one\n"


def test_it_goes_back_twice_in_a_row_and_past_a_compaction(worked):
    def remembered():
        worked.ask(script({"text": "Probed."}), "Probed.")
        return [w for w in ("first fig", "second yam", "third nut") if w in worked.model_saw()]

    worked.ask("third nut " + script({"text": "Three."}), "Three.")
    for message in ("third nut", "second yam"):
        revert(worked, message, "Conversation only")
        worked.owner.wait_for("Restored the conversation.")
    assert remembered() == ["first fig"]

    worked.ask("third nut " + script({"text": "Three."}), "Three.")
    worked.ask("/compact", "ompacted")
    worked.ask("fourth pea " + script({"text": "Four."}), "Four.")
    revert(worked, "fourth pea", "Conversation only")
    worked.owner.wait_for("Restored the conversation.")
    remembered()
    assert "fourth pea" not in worked.model_saw()
    assert "summar" in worked.model_saw().lower()

    revert(worked, "third nut", "Conversation only")
    worked.owner.wait_for("Restored the conversation.")
    assert remembered() == ["first fig"]
    assert not any("transcript is missing" in text for text in worked.owner.texts)
