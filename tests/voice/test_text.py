import pytest

from bots.voice.commands import spoken_command
from bots.voice.speakable import MAX_SPOKEN, Speakable, speakable

NAMES = ["stop", "new", "status", "new_topic"]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("bot stop", "stop"),
        ("Bot, new.", "new"),
        (' "BOT. Status!" ', "status"),
        ("Bot-stop", "stop"),
        ("bot new topic", "new_topic"),
        ("bot stop the server when the tests end", None),
        ("Bot, new users cannot sign in.", None),
        ("bot restart", None),
        ("bots stop", None),
        ("the bot stop", None),
        ("bot.stop", None),
        ("bot stop()", None),
        ("stop", None),
        ("bot", None),
        ("", None),
    ],
)
def test_it_finds_a_command_only_when_that_is_all_that_was_said(text, command):
    assert spoken_command(text, NAMES) == command


def test_it_speaks_prose_without_its_markup():
    answer = "# Done\n\nThe **tests**\npass:\n\n- one\n  - *two*\n\n> Good &amp; fast!\n\n---"
    assert speakable(answer) == Speakable("Done. The tests pass: one. two. Good & fast!", False)


@pytest.mark.parametrize(
    ("answer", "spoken"),
    [
        ("Run this:\n```sh\nmake test\n```\nThen wait.", "Run this: Then wait."),
        ("Totals\n\n| a | b |\n|---|---|\n| 1 | 2 |", "Totals."),
        ("See https://example.com/a?b=1.", "See a link."),
        ("See [the guide](https://example.com).", "See the guide."),
        ("I fixed `load_user` with `x = [1]`.", "I fixed load user with some code."),
        ("It takes ~~ten~~ two days.", "It takes two days."),
        ("```\nonly code", ""),
        ("👍", ""),
    ],
)
def test_it_asks_for_the_text_too_when_something_is_not_read(answer, spoken):
    assert speakable(answer) == Speakable(spoken, send_text=True)


@pytest.mark.parametrize(("unit", "end"), [("One more line. ", "line."), ("words ", "words")])
def test_it_reads_only_the_start_of_a_long_answer(unit, end):
    result = speakable(unit * 5000)
    assert result.send_text
    assert MAX_SPOKEN - len(unit) <= len(result.text) <= MAX_SPOKEN
    assert result.text.endswith(end)
