"""Text to a voice note, with Piper."""

import importlib.util
import re
from pathlib import Path

from bots.voice.child import Child, unpack
from bots.voice.errors import SpeakingFailed, VoiceError
from bots.voice.transcription import Watch

DEFAULT_VOICE = "en_US-ljspeech-medium"
MAX_CHARACTERS = 4000
VOICE_NAME = re.compile(
    r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})"
    r"-(?P<speaker>\w{1,60})-(?P<quality>x_low|low|medium|high)"
)


def speak(text: str, voice: str, voices_dir: Path, *, timeout: float = 120) -> bytes:
    """Return `text` as 48 kHz OGG/Opus, or raise `SpeakingFailed`.

    `voice` is a name, which is downloaded into `voices_dir` on first use, or the path of an
    .onnx file. A download that is making progress does not count towards `timeout`.
    """
    if importlib.util.find_spec("piper") is None:
        raise SpeakingFailed(
            "Spoken replies need the speech extra. In Botyard's folder, run `make setup` "
            "or `pip install '.[speech]'`."
        )
    if not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise SpeakingFailed(f"Only a text of 1 to {MAX_CHARACTERS} characters can be spoken.")
    request = {"text": text, "voice": voice or DEFAULT_VOICE, "voices_dir": str(voices_dir)}
    try:
        with Child("speaker") as child:
            return unpack(child.ask(request, Watch(), timeout))
    except VoiceError as error:
        raise SpeakingFailed(str(error)) from error
