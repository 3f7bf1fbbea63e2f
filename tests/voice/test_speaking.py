import struct
import sys
from contextlib import closing

import pytest

from bots.voice.errors import SpeakingFailed
from bots.voice.local import LocalTranscriber
from bots.voice.speaking import DEFAULT_VOICE, MAX_CHARACTERS, speak
from bots.voice.transcription import Options, Watch
from tests.voice.notes import word_error_rate


def test_it_downloads_a_voice_whose_speech_transcribes_back(
    hub, piper_voice, whisper_model, tmp_path
):
    for file in piper_voice.parent.iterdir():
        hub[f"/rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium/{file.name}"] = file
    text = "I found the problem and changed two files. Please read them before you go home today."
    audio = speak(text, DEFAULT_VOICE, tmp_path)

    channels, rate = struct.unpack_from("<9xB2xI", audio, audio.index(b"OpusHead"))
    assert (audio[:4], channels, rate) == (b"OggS", 1, 48_000)
    with closing(LocalTranscriber(str(whisper_model), tmp_path)) as transcriber:
        assert word_error_rate(text, transcriber.transcribe(audio, Options(), Watch())) <= 0.25


@pytest.mark.usefixtures("hub", "piper_voice")
@pytest.mark.parametrize(
    ("voice", "message"),
    [("../en_US-ljspeech-medium", "must be a Piper name"), ("en_US-nobody-low", "HTTP 404")],
)
def test_it_explains_a_voice_that_cannot_be_had(voice, message, tmp_path):
    with pytest.raises(SpeakingFailed, match=message):
        speak("Hello.", voice, tmp_path)


def test_it_reports_a_broken_voice_file(piper_voice, tmp_path):
    (tmp_path / "broken.onnx").write_bytes(b"not a model")
    (tmp_path / "broken.onnx.json").symlink_to(f"{piper_voice}.json")
    with pytest.raises(SpeakingFailed, match="Piper made no speech"):
        speak("Hello.", str(tmp_path / "broken.onnx"), tmp_path)


def test_it_gives_up_at_the_timeout(piper_voice, tmp_path):
    with pytest.raises(SpeakingFailed, match="no progress"):
        speak("Hello there. " * 300, str(piper_voice), tmp_path, timeout=0.1)


@pytest.mark.parametrize("length", [0, MAX_CHARACTERS + 1])
def test_it_refuses_an_empty_or_overlong_text(piper_voice, tmp_path, length):
    with pytest.raises(SpeakingFailed, match="characters"):
        speak("a" * length, str(piper_voice), tmp_path)


def test_it_says_how_to_install_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "piper", None)
    with pytest.raises(SpeakingFailed, match=r"pip install '\.\[speech\]'"):
        speak("Hello.", DEFAULT_VOICE, tmp_path)
