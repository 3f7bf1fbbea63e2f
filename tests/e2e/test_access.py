"""Who gets in, and where their messages go."""

import re
import time

from access.actions import allowlist, pairing
from access.audit import COMMAND_LINE
from access.models import Policy
from bots.actions import bots, claims, invites
from sessions.models import Turn
from tests.doubles.script import script
from tests.harness import GUEST, wait_until


def code_of(chat):
    return re.search(r"\b[A-Z2-9]{6}\b", chat.wait_for("pairing code").text)[0]


def test_it_pairs_people_before_and_after_a_crowd(yard):
    door = yard.add_bot(allow=())
    door.owner.say("early")
    early = code_of(door.owner)
    for number in range(300):
        door.telegram.user(id=50_000 + number).say("spam")
    door.guest.say("late")
    late = code_of(door.guest)

    assert pairing.waiting().filter(policy=door.bot.policy).count() < 100
    assert not door.bot.inbox.exists()
    for code in (early, late):
        pairing.approve(COMMAND_LINE, pairing.by_code(pairing.waiting(), code))
    door.owner.wait_for("paired, as an owner")
    door.guest.wait_for("paired, as a guest")
    assert door.model_calls == []


def test_it_lets_an_invite_in_once_and_ignores_strangers_in_allowlist_mode(door):
    allowlist.set_dm_mode(COMMAND_LINE, door.bot.policy, Policy.Mode.ALLOWLIST)
    secret = invites.invite_link(COMMAND_LINE, door.bot, "guest").partition("?start=")[2]
    first, second = door.telegram.user(id=31), door.telegram.user(id=32)
    first.say(f"/start {secret}")
    second.say(f"/start {secret}")
    first.wait_for("paired, as a guest")
    door.telegram.wait_confirmed()

    allowlist.set_dm_mode(COMMAND_LINE, door.bot.policy, Policy.Mode.DISABLED)
    door.owner.say("hello")
    door.telegram.wait_confirmed()
    assert not door.bot.outbox.filter(chat_id__in=[32, door.owner.id]).exists()
    assert not door.turns.exists()


def test_it_cuts_off_a_revoked_person_with_their_queue(door):
    door.guest.say(script({"text": "Secret so far", "gate": "revoked"}))
    door.guest.wait_draft("Secret")
    door.guest.say("queued words")
    door.guest.wait_for("Queued")
    allowlist.revoke(COMMAND_LINE, door.bot.policy.allowlist.get(person__telegram_id=GUEST))
    door.wait_idle()
    assert [turn.state for turn in door.turns] == [Turn.State.STOPPED, Turn.State.DROPPED]
    door.guest.say("am I still in?")
    door.guest.wait_for("pairing code")
    assert not any("Secret" in text for text in door.guest.texts)
    assert len(door.model_calls) == 1


def test_it_takes_an_approval_only_from_an_owner_of_that_bot(yard, door):
    other = yard.add_bot()
    door.guest.say(script({"shell": "touch made"}, {"text": "Turned down."}))
    request = door.owner.wait_for("Allow Bash?")
    allow = request.keyboard[0][0]["callback_data"]
    for outsider in (door.guest, other.owner):
        outsider.say("/start")
        outsider.press(data=allow, message=outsider.wait_for("Claude Agent")).wait_answer()
    assert door.bot.sessions.get().approvals.get().state == "pending"

    door.owner.press("Deny", request)
    door.guest.wait_for("Turned down.")
    door.owner.press(data=allow, message=request).wait_answer()
    assert not (door.root / "made").exists()


def test_it_keeps_messages_while_released_and_delivers_them_on_connect(yard, door):
    yard.run("release", door.bot.name)
    door.owner.say("first of two")
    door.owner.say("second of two " + script({"text": "Got both."}))
    door.owner.wait_for("not connected")
    door.telegram.wait_confirmed()

    yard.run("workspace", "add", "elsewhere", "--tenant", door.bot.tenant, "--confinement", "host")
    yard.run("connect", f"{door.bot.tenant}/{door.bot}", "elsewhere")
    door.guest.wait_for("now reaches the workspace elsewhere")
    door.owner.wait_for("Got both.")
    assert sum("not connected" in text for text in door.owner.texts) == 1
    assert door.turns.get().prompt.startswith("first of two\n\nsecond of two")
    assert door.bot.sessions.get().workspace.name == "elsewhere"


def test_it_does_not_deliver_what_a_revoked_person_left_waiting(door):
    claims.release(COMMAND_LINE, door.bot)
    door.guest.say("left behind")
    door.guest.wait_for("not connected")
    allowlist.revoke(COMMAND_LINE, door.bot.policy.allowlist.get(person__telegram_id=GUEST))
    claims.connect(COMMAND_LINE, door.bot, door.workspace)
    assert not door.turns.exists()


def test_it_holds_an_old_message_until_asked_and_runs_it_once(door):
    door.owner.say(script({"text": "Late but done."}), date=int(time.time()) - 21 * 60)
    notice = door.owner.wait_for("over 20 minutes old")
    run_now = notice.keyboard[0][0]["callback_data"]
    assert not door.turns.exists()
    door.owner.press("Run now", notice)
    door.owner.press(data=run_now, message=notice).wait_answer()
    door.owner.wait_for("Late but done.")
    assert door.turns.count() == 1

    for word in ("one", "two", "three"):
        door.owner.say(word, date=int(time.time()) - 21 * 60)
    door.owner.press("Run all 3")
    door.owner.wait_for(lambda message: message.text == "ok")
    assert door.turns.last().prompt == "one\n\ntwo\n\nthree"


def test_it_runs_a_repeated_update_once_but_not_another_with_its_id(door):
    door.owner.say("/new")
    door.owner.wait_for("new session")
    stored = door.bot.inbox.get().payload
    door.telegram.push(stored)
    door.telegram.wait_confirmed()
    door.telegram.push(
        stored | {"message": stored["message"] | {"text": "/start", "entities": []}}
    )
    door.owner.wait_for("Claude Agent")
    assert sum("new session" in text for text in door.owner.texts) == 1


def test_it_stops_polling_a_removed_bot(door):
    door.telegram.wait_polling()
    bots.remove_bot(COMMAND_LINE, door.bot)
    wait_until(lambda: not door.telegram.poll, "the poll to be dropped")
