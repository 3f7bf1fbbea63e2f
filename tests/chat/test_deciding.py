from bots.models import SpeechEndpoint
from tests.doubles.script import script
from tests.harness import wait_until
from tests.voice.notes import note


def test_it_allows_for_the_session_only_for_the_same_person(yard, agent):
    door = yard.add_bot(agent=agent)
    door.owner.say(script({"shell": "touch one"}, {"shell": "touch two"}, {"text": "Both ran."}))
    door.owner.press("Allow for this session")
    door.owner.wait_for("Both ran.")
    assert {"one", "two"} <= {path.name for path in door.root.iterdir()}

    door.ask(script({"shell": "touch three"}, {"text": "Refused."}), "for an owner", door.guest)
    door.guest.say("yes")
    door.guest.wait_for("Queued")
    door.ask("No.", "Denied by Owner")
    door.guest.wait_for("Refused.")
    assert not (door.root / "three").exists()


def test_it_masks_secrets_and_offers_the_whole_of_a_long_command(door):
    command = f"API_KEY=0123456789abcdef touch made # \u202e {'x' * 2500} the-end"
    request = door.ask(script({"shell": command}, {"text": "Ran."}), "Not shown")
    assert "API_KEY=[hidden] touch made # <U+202E>" in request.text
    door.owner.press("Show all", request)
    assert door.owner.wait_for(lambda message: message.file).file.data.endswith(b"the-end")
    door.ask("yes", "Ran.")
    assert (door.root / "made").exists()


def test_it_shows_the_diff_of_an_edit_outside_the_workspace(door, tmp_path):
    step = {"write": str(tmp_path / "out.txt"), "content": "new line\n"}
    assert "+new line" in door.ask(script(step), "Allow Write?").text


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
