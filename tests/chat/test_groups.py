import pytest

from access.actions import allowlist
from access.audit import COMMAND_LINE
from bots.actions import setup
from botyard.core.errors import Refused
from tests.doubles.script import script
from tests.harness import GUEST, wait_until


def join(door, **options):
    """The owner adds the bot to a group, and someone enables it."""
    chat = door.telegram.group(**options).member(door.owner)
    chat.add_bot()
    door.owner.wait_for("brought this bot into")
    group = door.bot.policy.groups.get(chat_id=chat.id)
    assert not group.enabled
    group.enabled, group.mention_patterns = True, r"^hey (bot|yard)\b"
    allowlist.save_group(COMMAND_LINE, group)
    chat.wait_for("is enabled here")
    return chat, group


def test_it_lets_an_owner_enable_a_group_once(door):
    chat = door.telegram.group().member(door.guest)
    chat.add_bot()
    offer = door.owner.wait_for("Guest brought this bot into")
    data, group = offer.keyboard[0][0]["callback_data"], door.bot.policy.groups.get()
    door.guest.press(data=data, message=door.ask("/echo hi", "hi", door.guest)).wait_answer()
    assert not door.bot.policy.groups.get().enabled
    door.owner.press("Enable", offer)
    door.owner.wait_for("is enabled in")
    door.ask("/echo listening", "listening", chat)

    allowlist.save_group(COMMAND_LINE, group)
    door.owner.press(data=data, message=offer).wait_answer()
    assert not door.bot.policy.groups.get().enabled


def test_it_answers_only_its_people_when_they_mean_it(door):
    door.configure(ack_reaction="👀")
    chat, group = join(door)
    outsider = chat.member(door.telegram.user(id=44, name="Outsider"))
    chat.say("chatter among people")
    chat.say("/status@another_bot")
    chat.say("/srv/app.py is broken, everyone")
    outsider.say(f"@{door.telegram.username} let me in")
    chat.anonymous().say(f"@{door.telegram.username} who am I")
    chat.wait_for("cannot tell who you are")
    assert not door.turns.exists()

    asked = chat.say(
        f"@{door.telegram.username} " + script({"text": "Streamed here.", "gate": "grp"})
    )
    answer = chat.wait_for("Streamed")
    door.api.open("grp")
    assert chat.wait_for("Streamed here.") is answer
    assert answer.reply_to == asked.id
    wait_until(lambda: chat.reactions == {asked.id: "👀"})
    assert "Telegram id 1001, an owner" in door.model_saw()

    allowlist.allow(COMMAND_LINE, door.bot.policy, 44, group=group)
    outsider.say("Hey bot " + script({"shell": "touch x"}, {"text": "Not run."}))
    door.owner.press("Deny")
    chat.wait_for("Not run.")
    # A reply chain carries a thread id, but is no topic.
    chat.say(script({"text": "Same session."}), reply_to=answer, message_thread_id=answer.id)
    chat.wait_for("Same session.")
    assert door.bot.sessions.count() == 1

    group.mention_patterns = "(?<=a)b"
    with pytest.raises(Refused, match="not a regular expression"):
        allowlist.save_group(COMMAND_LINE, group)


def test_it_gives_a_topic_its_own_session_and_workspace(door):
    chat, _ = join(door)
    other = setup.set_up_workspace(COMMAND_LINE, door.bot.tenant, "other", {}, confinement="host")
    door.bot.workspaces.add(other)
    topic = chat.topic(42)
    door.ask("/workspace other", "Workspace: other", topic)
    topic.say("hey bot " + script({"shell": "touch here"}, {"text": "In the topic."}))
    chat.member(door.guest).topic(42).press("Allow").wait_answer()
    assert not (other.root / "here").exists()
    topic.press("Allow")
    topic.wait_for("In the topic.")
    (other.root / "large.png").write_bytes(bytes(10 * 2**20 + 1))
    call = {"call": "send_file", "input": {"path": "large.png", "caption": "Look"}}
    assert door.ask("hey bot " + script(call), "Look", topic).file.kind == "document"
    assert {message.thread_id for message in chat.messages[1:]} == {42}
    assert (other.root / "here").exists()
    door.ask("hey bot " + script({"text": "In general."}), "In general.", chat)
    assert door.turns.last().session.workspace == door.workspace


def test_it_keeps_and_drops_the_messages_of_each_topic_apart(door):
    chat, _ = join(door)
    topic = chat.topic(42)
    door.ask("/sleep", "Asleep")
    for place in (chat, topic):
        door.ask("hey bot, later", "is asleep", place)
    door.ask("/stop", "Dropped 1 waiting message", topic)
    door.ask("/status", "Keeping 1 message", chat)


def test_it_leaves_nothing_looking_busy_when_a_member_is_revoked(yard):
    door = yard.add_bot(shell="auto")
    chat, _ = join(door)
    steps = script({"shell": "true"}, {"text": "Half an answer", "gate": "revoked-member"})
    half = door.ask("hey bot " + steps, "Half", chat.member(door.guest))
    allowlist.revoke(COMMAND_LINE, door.bot.policy.allowlist.get(person__telegram_id=GUEST))
    assert chat.wait_for("Stopped.").buttons == []
    wait_until(lambda: half.text == "This text was cut off.", "the half answer to be replaced")


@pytest.mark.parametrize("announce", [True, False], ids=["by update", "by error"])
def test_it_follows_a_group_that_becomes_a_supergroup(door, announce):
    chat, _ = join(door, type="group")
    gate = f"migrate-{announce}"
    door.ask(
        "hey bot walnut " + script({"text": "Across the move.", "gate": gate}), "Across", chat
    )
    moved = chat.migrate(announce)
    door.api.open(gate)
    moved.wait_for("Across the move.")
    door.ask("hey bot " + script({"text": "Settled in."}), "Settled in.", moved)
    assert "walnut" in door.model_saw()
