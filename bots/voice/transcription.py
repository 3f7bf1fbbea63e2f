"""The interface between the chat and whatever turns speech into text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

MAX_SECONDS = 30 * 60


class Quality(StrEnum):
    BEST = "best"
    GOOD = "good"
    FAST = "fast"


class Stage(StrEnum):
    DOWNLOADING = "downloading"
    DECODING = "decoding"


@dataclass(frozen=True)
class Options:
    quality: Quality = Quality.GOOD
    language: str = ""  # A code such as "de". Empty means detect it.
    vocabulary: tuple[str, ...] = ()
    max_seconds: int = MAX_SECONDS


class Watch:
    """Follows one job, on the thread that asked for it. Override what you need."""

    def progress(self, stage: Stage, fraction: float) -> None:
        """Take note of how far a stage has come, from 0 to 1."""

    def cancelled(self) -> bool:
        """Say whether to give up. Asked several times a second."""
        return False


class Transcriber(Protocol):
    def transcribe(self, audio: bytes, options: Options, watch: Watch) -> str:
        """Block until the text is known: empty if nobody spoke. Raises `VoiceError`."""
