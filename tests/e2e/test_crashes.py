"""`kill -9` at each step of a message's way. The harness checks that no agent survives it."""

from sessions.models import Turn
from tests.doubles.script import script
from tests.harness import wait_until


def test_it_answers_whatever_a_kill_interrupts(new_yard):
    yard = new_yard()
    arriving, confirmed, thinking, sending, working, asking, absent = (
        yard.add_bot(shell=shell) for shell in ("auto",) * 5 + ("ask", "auto")
    )
    yard.start()

    thinking.owner.say(script({"text": "Thought through.", "gate": "killed"}))
    thinking.owner.wait_draft("Thought")

    unsent = sending.telegram.hold("sendMessage", when=lambda call: "Sent" in call.params["text"])
    sending.owner.say(script({"shell": "echo ran >> log"}, {"text": "Sent at last."}))
    unsent.wait()

    working.owner.say(script({"shell": "echo ran >> log; setsid sleep 600 & sleep 600"}))
    wait_until((working.root / "log").exists, "the command to start")

    asking.owner.say(script({"shell": "echo ran >> log"}))
    request = asking.owner.wait_for("Allow Bash?")

    # Telegram has handed this one over, but the node never sees the reply.
    in_flight = arriving.telegram.hold("getUpdates", delivered=True)
    arriving.owner.say(script({"shell": "echo ran >> log"}, {"text": "Arrived."}))
    in_flight.wait()

    confirmed.owner.say(script({"text": "Confirmed and kept.", "gate": "killed"}))
    confirmed.telegram.wait_confirmed()
    yard.crash()

    unsent.release()
    in_flight.release()
    yard.doubles.anthropic.open("killed")
    for number in range(6):
        absent.owner.say(f"while down {number} " + script({"text": "Caught up."}))
    yard.start()

    arriving.owner.wait_for("Arrived.")
    confirmed.owner.wait_for("Confirmed and kept.")
    thinking.owner.wait_for("Thought through.")
    sending.owner.wait_for("Sent at last.")
    absent.owner.wait_for("Caught up.")
    assert all(f"while down {number}" in absent.model_saw() for number in range(6))

    asking.owner.wait_for("not run again")
    wait_until(lambda: not request.buttons, "the request to be withdrawn")
    assert not (asking.root / "log").exists()

    working.owner.press("Continue", working.owner.wait_for("not run again"))
    wait_until(working.turns.filter(state=Turn.State.DONE).exists, "the work to be continued")
    assert "setsid sleep" in working.model_saw()
    for door in (arriving, sending, working):
        assert (door.root / "log").read_text() == "ran\n"


def test_it_drains_on_sigterm_up_to_a_deadline(new_yard):
    yard = new_yard(DRAIN_SECONDS=4)
    quick, slow = yard.add_bot(), yard.add_bot(shell="auto")
    node = yard.start()
    if not yard.redis:  # A cluster welcomes a second node.
        second = yard.run("runbot", "--no-web", check=False)
        assert second.returncode == 1
        assert "already running" in second.stderr

    quick.owner.say(script({"text": "Just in time.", "gate": "drain"}))
    slow.owner.say(script({"shell": "touch started; sleep 600"}))
    quick.owner.wait_draft("Just")
    wait_until((slow.root / "started").exists, "the command to start")
    node.process.terminate()
    yard.doubles.anthropic.open("drain")

    assert node.process.wait(60) == 0
    assert "Just in time." in quick.owner.texts
    assert slow.owner.wait_for("not run again").buttons == ["Continue"]
