from access.audit import COMMAND_LINE
from bots.models import SpeechEndpoint
from sessions.actions.workspaces import save_workspace
from tests.doubles.script import script
from tests.harness import wait_until
from tests.voice.notes import note


def test_it_allows_one_command_for_one_person_until_the_workspace_changes(yard, agent):
    door, count = yard.add_bot(agent=agent), {"shell": "echo 1 >> log"}
    steps = script(count, count, {"shell": "touch other"}, {"text": "Counted."})
    door.ask(steps, "this exact command")
    door.owner.press("Allow for this session")
    door.owner.press("Deny", door.owner.wait_for(lambda m: m.buttons and "touch other" in m.text))
    door.owner.wait_for("Counted.")
    assert (door.root / "log").read_text() == "1\n1\n"
    assert not (door.root / "other").exists()

    save_workspace(COMMAND_LINE, door.workspace)
    door.ask(script(count, {"text": "Asked again."}), "this exact command")
    door.owner.press("Allow for this session")
    door.owner.wait_for("Asked again.")

    door.ask(script(count, {"text": "Refused."}), "for an owner", door.guest)
    door.guest.say("yes")
    door.guest.wait_for("Queued")
    door.ask("No.", "Denied by Owner.")
    door.guest.wait_for("Refused.")
    assert (door.root / "log").read_text() == "1\n1\n1\n"


def test_it_masks_secrets_and_offers_the_whole_of_a_long_command(door):
    command = f"API_KEY=0123456789abcdef touch made # \u202e {'x' * 2500} the-end"
    request = door.ask(script({"shell": command}, {"text": "Ran."}), "Not shown")
    assert "API_KEY=[hidden] touch made # <U+202E>" in request.text
    door.owner.press("Show all", request)
    assert door.owner.wait_for(lambda message: message.file).file.data.endswith(b"the-end")
    door.ask("yes", "Ran.")
    assert (door.root / "made").exists()


def test_it_shows_an_edit_outside_the_workspace_and_allows_that_file_only(yard, agent, tmp_path):
    def write(name, text):
        return {"write": str(link / name), "content": f"{text}\n"}

    def deny(text):
        door.owner.press("Deny", door.owner.wait_for(lambda m: m.buttons and f"+{text}" in m.text))

    door, link = yard.add_bot(agent=agent), tmp_path / "link"
    (first := tmp_path / "first").mkdir()
    (second := tmp_path / "second").mkdir()
    link.symlink_to(first)
    steps = [write("a b", "new"), write("a b", "newer"), write("a  b", "lookalike")]
    assert "+new" in door.ask(script(*steps, {"text": "Wrote."}), "any change to this file").text
    door.owner.press("Allow for this session")
    deny("lookalike")
    door.owner.wait_for("Wrote.")
    assert [(each.name, each.read_text()) for each in first.iterdir()] == [("a b", "newer\n")]

    link.unlink()
    link.symlink_to(second)
    door.owner.say(script(write("a b", "elsewhere"), {"text": "Refused."}))
    deny("elsewhere")
    door.owner.wait_for("Refused.")
    assert not any(second.iterdir())


def test_it_takes_a_pressed_or_a_typed_answer_to_a_question(yard, agent):
    door = yard.add_bot(agent=agent)
    question = {"ask": "Which colour?", "options": ["Red", "Blue"]}
    door.guest.say(script(question, question, {"text": "Thanks."}))
    door.guest.press("Blue")
    door.guest.wait_for("→ Blue")
    door.guest.wait_for(lambda message: message.buttons)
    door.ask("a pale green", "Thanks.", door.guest)
    assert "a pale green" in door.model_saw()


def test_it_takes_several_choices(door):
    question = {"ask": "Which?", "options": ["Tea", "Jam", "Egg"], "multiple": True}
    door.owner.say(script(question, {"text": "Served."}))
    for label in ("Tea", "Jam", "Egg", "☑ Jam", "Done"):
        door.owner.press(label).wait_answer()
    door.owner.wait_for("Served.")
    assert "Tea, Egg" in door.model_saw()


def test_it_has_a_plan_revised_then_approved(door):
    steps = [{"plan": "# First idea"}, {"plan": "# Second idea"}, {"text": "Carried out."}]
    door.ask("/plan " + script(*steps), "First idea")
    door.owner.press("Revise")
    door.owner.wait_for("what should change")
    door.ask("use fewer files", "Second idea")
    assert "use fewer files" in door.model_saw()
    door.owner.wait_for(lambda message: message.buttons == ["Approve", "Revise"])
    door.owner.press("Approve")
    door.owner.wait_for("Carried out.")
    door.owner.wait_for("Approved by Owner.")
    assert door.owner.wait_for("Done · ").text.startswith("✓ Write the plan\n")


def test_it_takes_a_spoken_answer_to_a_question_but_not_to_a_tool(door, doubles, monkeypatch):
    monkeypatch.setattr(doubles.openai, "transcript", "Yes.")
    endpoint = {"url": doubles.openai.url, "key": door.key, "private": True}
    SpeechEndpoint.objects.create(tenant=door.bot.tenant, **endpoint)
    audio = note("short_speech.ogg").audio
    door.ask(script({"ask": "Tea?", "options": ["Hot", "Cold"]}, {"shell": "touch x"}), "Tea?")
    door.owner.send_voice(audio)
    door.owner.wait_for("🎤")
    door.owner.wait_for("Allow Bash?")
    door.owner.send_voice(audio)
    door.owner.wait_for("🎤")
    replies = door.bot.sessions.get().approvals.order_by("pk").values_list("state", "reply")
    assert list(replies) == [("allowed", "Yes."), ("pending", "")]


def test_it_does_not_give_a_guest_the_yes_that_an_owner_meant_for_their_own_agent(door):
    door.guest.say(script({"shell": "touch x"}))
    request = door.owner.wait_for("For Guest")
    door.ask(script({"text": "Shall I go on?"}), "Shall I go on?")
    wait_until(door.turns.filter(state="done").exists, "the owner's turn to end")
    door.ask("yes", lambda message: message.text == "ok")
    assert request.buttons
