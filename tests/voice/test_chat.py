"""Voice through a real node, with a real Whisper model and a real Piper voice."""

import socket

import psutil

from bots.models import SpeechEndpoint, VoiceJob
from bots.voice.speaking import speak
from tests.doubles.script import script
from tests.harness import wait_until
from tests.voice.notes import note, word_error_rate


def whisper_processes(node):
    def is_whisper(process):
        try:
            return "bots.voice.workers" in " ".join(process.cmdline())
        except psutil.Error:
            return False

    return list(filter(is_whisper, node.descendants()))


def test_it_listens_and_speaks(new_yard, whisper_model, piper_voice):
    short, long = note("short_speech.ogg"), note("long.ogg")
    yard = new_yard(WHISPER_MODEL=whisper_model, PIPER_VOICE=piper_voice)
    door = yard.add_bot()
    door.configure(language="en")
    node = yard.start()
    door.ask("/voice auto", "auto")
    door.ask(script({"text": "Typed, so written."}), "Typed, so written.")
    assert whisper_processes(node) == []

    sentence = "The tests have passed and the branch is ready."
    door.owner.send_voice(short.audio)
    door.owner.say("typed after it " + script({"text": sentence}))
    heard = door.owner.wait_for("🎤").text.removeprefix("🎤 ")
    assert word_error_rate(short.text, heard) <= 0.3
    spoken = door.owner.wait_for(lambda message: message.file).file
    assert door.turns.last().prompt.startswith(f"{heard}\n\ntyped after it")
    assert spoken.kind == "voice" and sentence not in door.owner.texts

    door.guest.send_voice(spoken.data)
    assert word_error_rate(sentence, door.guest.wait_for("🎤").text) <= 0.3
    door.wait_idle()
    calls = len(door.model_calls)
    door.guest.send_voice(note("silence.ogg").audio)
    door.guest.wait_for("heard no speech")
    door.guest.send_voice(b"not audio at all")
    wait_until(lambda: len(door.guest.messages) == 4, "a refusal")
    door.guest.send_voice(b"x", seconds=3600)
    door.guest.wait_for("over 30 minutes")
    door.configure(vocabulary="Bot, status.")
    door.guest.send_voice(speak("Bot, status.", str(piper_voice), yard.folder))
    door.guest.wait_for("Claude Agent in workspace")
    assert len(door.model_calls) == calls

    door.ask("/transcribe best", "best")
    door.owner.send_voice(long.audio, seconds=64)
    wait_until(VoiceJob.objects.exclude(node=None).exists, "the long note to be taken")
    door.ask(script({"text": "Not held up."}), "Not held up.", door.guest)
    door.ask("/stop", "Stopped")
    wait_until(lambda: not VoiceJob.objects.exists(), "the job to end")
    assert "Printing" not in "".join(door.owner.texts)


def test_it_keeps_a_note_without_a_model_and_writes_what_it_cannot_speak(new_yard, doubles):
    yard = new_yard(WHISPER_MODEL="tiny")
    yard.env["HF_ENDPOINT"] = doubles.telegram.url  # Which has no models.
    door = yard.add_bot()
    yard.start()
    door.owner.send_voice(note("short_speech.ogg").audio)
    failure = door.owner.wait_for(lambda message: "Try again" in message.buttons)
    assert "download" in failure.text

    endpoint = {"url": doubles.openai.url, "key": door.key, "private": True}
    SpeechEndpoint.objects.create(tenant=door.bot.tenant, **endpoint)
    door.ask("/voice on", "on")
    door.owner.press("Try again", failure)
    door.owner.wait_for("🎤")
    assert any("transcriptions" in r.path and r.key == door.key for r in doubles.openai.requests)
    door.owner.wait_for("could not be spoken")
    assert "ok" in door.owner.texts


def test_it_lets_no_stalled_endpoint_hold_up_other_tenants_notes(yard, door):
    stalled = yard.add_bot()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        SpeechEndpoint.objects.create(tenant=stalled.bot.tenant, url=url, key="k", private=True)
        for _ in range(2):
            stalled.owner.send_voice(note("short_speech.ogg").audio)
        wait_until(lambda: VoiceJob.objects.filter(attempts=1).count() == 2, "both to start")
        door.owner.send_voice(note("silence.ogg").audio)
        door.owner.wait_for("heard no speech", timeout=30)
        stalled.ask("/stop", "Stopped")
        wait_until(lambda: not VoiceJob.objects.exists(), "the stalled notes to be given up")
