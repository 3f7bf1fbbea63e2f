"""What reaches a chat when Telegram refuses, throttles or repeats. None of it needs an agent."""

import pytest
from django.db import transaction

from bots import outbox
from bots.chat import buttons
from bots.models import Outgoing
from bots.telegram.address import Address
from tests.chat.test_groups import join
from tests.harness import wait_until

MUTED = "Bad Request: not enough rights to send text messages to the chat"


def say(door, chat, text, **options):
    with transaction.atomic():
        outbox.say(door.bot.pk, Address(chat.id), text, **options)


def test_it_sends_ordinary_messages_with_no_link_previews(door):
    door.ask("/echo README.md", "README.md")
    [call] = door.telegram.called("sendMessage")
    assert call.params["link_preview_options"] == {"is_disabled": True}


def test_it_restarts_once_for_a_restart_that_is_delivered_again(door):
    door.ask("/restart", "Restarted")
    door.telegram.push(door.bot.inbox.get().payload)
    door.ask("/echo after", "after")
    door.bot.refresh_from_db()
    assert door.bot.revision == 1


def test_it_keeps_what_it_says_while_muted_in_a_group(door):
    chat, _ = join(door)
    muted = door.telegram.fail("sendMessage", 400, description=MUTED, times=None)
    chat.say("/echo kept")
    wait_until(door.bot.outbox.filter(state=Outgoing.State.PARKED).exists, "it to be parked")
    muted.clear()
    chat.add_bot()
    chat.wait_for("kept")


def test_it_sends_what_was_kept_for_someone_who_had_not_started_the_bot(door):
    door.telegram.fail("sendMessage", 403, description="Forbidden: bot can't initiate")
    say(door, door.owner, "Early news.")
    wait_until(door.bot.outbox.filter(state=Outgoing.State.PARKED).exists, "it to be parked")
    door.ask("/start", "Early news.")


def test_it_sends_a_refused_edit_anew_and_a_refused_text_as_a_file(door):
    say(door, door.owner, "First.", key="k")
    door.owner.wait_for("First.")
    door.telegram.fail("editMessageText", 400, times=None)
    say(door, door.owner, "Second.", key="k")
    door.owner.wait_for("Second.")
    door.telegram.fail("sendMessage", 400, times=None)
    say(door, door.owner, "Third.")
    assert door.owner.wait_for(lambda message: message.file).file.data == b"Third."


def test_it_does_not_hold_an_answer_behind_a_throttled_preview(door):
    say(door, door.owner, "Working", key="k", preview=True)
    wait_until(door.bot.outbox.filter(key="k", state=Outgoing.State.SENT).exists, "the preview")
    door.telegram.fail("editMessageText", retry_after=149)
    say(door, door.owner, "Still working", key="k", preview=True)
    door.telegram.wait_call("editMessageText")
    door.ask("/echo the answer", "the answer")


@pytest.mark.parametrize("fault", [{"status": 403}, {"retry_after": 149}], ids=["closed", "flood"])
def test_it_answers_presses_when_a_call_about_another_chat_fails(door, fault):
    picker = door.ask("/verbose", "Activity shown")
    door.telegram.fail("editMessageReplyMarkup", **fault)
    door.owner.press("full", picker).wait_answer()


def test_it_answers_only_so_many_presses_of_strangers(door):
    stranger = door.telegram.user(id=77)
    code = door.ask("hello", "pairing code", stranger)
    presses = [stranger.press(data="stop:1", message=code) for _ in range(50)]
    assert "not allowed" in presses[0].wait_answer()
    door.ask("/echo after", "after")
    answers = door.bot.outbox.filter(method="answerCallbackQuery")
    assert answers.count() == buttons.OUTSIDERS_AN_HOUR


def test_it_does_not_hold_a_chat_behind_a_file_that_cannot_get_through(door):
    broken = door.telegram.fail("sendDocument", drop=True, times=None)
    outbox.send_file(door.bot.pk, Address(door.owner.id), "big.zip", b"zip")
    door.ask("/echo passing", "passing")
    broken.clear()
    assert door.owner.wait_for(lambda message: message.file).file.name == "big.zip"
