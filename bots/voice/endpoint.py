"""Transcription by an OpenAI-compatible endpoint."""

from dataclasses import asdict, dataclass, field

from bots.voice.child import Child, pack
from bots.voice.transcription import Options, Watch


@dataclass(frozen=True)
class EndpointTranscriber:
    """`url` is the API's root, with or without `/v1`. `Options.quality` has no effect.

    The note passes through a worker first, so the limits, the formats and the handling of
    silence match local transcription, and a request in flight can be cancelled.
    """

    url: str
    key: str = field(repr=False)
    model: str = "whisper-1"
    allow_private: bool = False  # Whether `url` may lead to this machine or its network.
    stall_seconds: float = 300

    def transcribe(self, audio: bytes, options: Options, watch: Watch) -> str:
        request = {"endpoint": asdict(self), "audio": pack(audio), "options": asdict(options)}
        with Child("endpoint") as child:
            return child.ask(request, watch, self.stall_seconds)
