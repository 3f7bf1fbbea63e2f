"""Seeing the work."""

import pytest

from bots.chat.live import choices
from sessions.models import Turn
from tests.doubles.script import script
from tests.harness import wait_until

SECRET = "sk-ant-api03-" + "x" * 30


def test_it_keeps_one_board_with_each_tool_and_ends_it_in_a_footer(yard, agent):
    door = yard.add_bot(shell="auto", agent=agent)
    steps = [{"shell": f"echo out-{SECRET}"}, {"shell": "ls /nowhere"}, {"text": "All done."}]
    door.ask(script(*steps), "All done.")
    board = door.owner.wait_for("Done · ")
    assert door.owner.messages[0] is board
    assert len(door.owner.messages) == 2
    assert "✓" in board.text and "✗" in board.text and "No such file" in board.text
    assert "$" in board.text and "context" in board.text
    assert SECRET not in board.text
    assert board.buttons == []
    assert "/nowhere" in door.ask("/issues", "No such file").text

    door.ask("/verbose quiet", "quiet")
    door.ask(script({"shell": "true"}, {"text": "Unseen work."}), "Unseen work.")
    assert not any(" true" in text for text in door.owner.texts)


def test_it_shows_thinking_tasks_and_subagents_and_stops_from_the_board(yard):
    door = yard.add_bot(shell="auto")
    errand = {"description": "Scout", "run_in_background": False}
    errand["prompt"] = script({"shell": "echo scouted"}, {"text": "Found."})
    door.owner.say(
        script(
            {
                "thinking": "Pondering",
                "tool": "TaskCreate",
                "input": {"subject": "Look", "description": "x"},
            },
            {"tool": "Agent", "input": errand},
            {"shell": "sleep 600"},
        )
    )
    board = door.owner.wait_for("sleep 600")
    assert all(part in board.text for part in ("💭 Pondering", "☐ Look", "↳ ✓ Bash echo scouted"))
    door.owner.press("Stop", board)
    door.owner.wait_for("Stopped · ")


def test_it_stops_from_the_draft_and_keeps_what_was_written(door):
    door.owner.say(script({"text": "Half written", "gate": "draft-stop"}))
    door.owner.wait_draft("Half")
    door.owner.stop_draft()
    door.owner.wait_for("Half […]")


def test_it_is_never_silent_keeps_background_work_and_says_when_it_is_back(new_yard):
    yard = new_yard(PULSE_SECONDS=1, IDLE_SECONDS=1)
    door = yard.add_bot(shell="auto")
    node = yard.start()
    waiter = {"shell": "until [ -e go ]; do sleep 0.1; done", "background": True}
    door.owner.say(script(waiter, {"text": "Started it.", "gate": "pulse"}, {"text": "It ended."}))
    line = door.owner.wait_for("Working, 1 min in.\nIn the background")
    door.api.open("pulse")
    assert door.owner.wait_for("Idle.\nIn the background") is line

    (door.root / "go").touch()
    door.owner.wait_for("It ended.")
    assert door.turns.last().origin == Turn.Origin.AGENT
    wait_until(lambda: line.text == "Idle.", "the line to be closed")
    wait_until(door.bot.sessions.filter(node=None).exists, "the idle session to be evicted")
    door.ask(script({"text": "Resumed."}), "Resumed.")
    assert "Started it." in door.model_saw()

    node.stop()
    yard.start()
    door.owner.wait_for("back online")
    assert door.guest.messages == []


def test_it_nudges_on_autopilot_until_the_agent_is_done(door):
    door.ask("/autopilot on", "Autopilot is on")
    door.owner.say(script({"text": "Step one."}))
    wait_until(lambda: door.turns.filter(origin="autopilot", state="done").count() >= 2, "nudges")
    door.ask(script({"text": "That is everything. DONE"}), "the agent says it is done")
    assert door.turns.filter(origin="autopilot").count() < 25


def test_it_offers_a_closing_list_as_buttons_once(door):
    answer = door.ask(script({"text": "1. **Red**\n2. Blue\n\nWhich one?"}), "Which one?")
    assert answer.buttons == ["1. Red", "2. Blue"]
    data = answer.keyboard[1][0]["callback_data"]
    door.owner.press("2.", answer)
    door.owner.press(data=data, message=answer).wait_answer()
    door.wait_idle()
    assert [turn.prompt for turn in door.turns][1:] == ["2. Blue"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Which do you want?\n\n1) Tea\n2) Coffee", ["Tea", "Coffee"]),
        ("1. Tea\n   with milk\n2. Coffee\nShall I?", ["Tea", "Coffee"]),
        ("I did this:\n1. Built\n2. Tested", []),
        ("1. Built\n2. Tested\n\nThat is all.\n\nAnything else?", []),
        ("2. Tea\n5. Coffee\nWhich?", []),
    ],
)
def test_it_finds_only_lists_that_are_asked_about(answer, expected):
    assert choices.parse(answer) == expected


def test_it_starts_no_work_from_a_button_while_asleep(door):
    answer = door.ask(script({"text": "Which?\n1. Ship\n2. Wait"}), lambda m: m.buttons)
    door.ask("/sleep", "Asleep")
    assert "asleep" in door.owner.press("1. Ship", answer).wait_answer()
    assert door.turns.count() == 1


def test_it_tells_silent_work_from_an_empty_answer(door):
    door.ask(script({"text": "\u200b"}), "answer was empty")
    door.ask(script({"tool": "Glob", "input": {"pattern": "*"}}, {"text": "\u200b"}), "Done.")
