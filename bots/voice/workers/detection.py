"""Finding the speech in a recording. Whisper invents words for silence and noise."""

import numpy as np
from faster_whisper.vad import VadOptions, collect_chunks, get_speech_timestamps

from bots.voice.workers.audio import SPEECH_RATE, Samples

CHUNK_SECONDS = 30  # The most that Whisper takes at once.


def speech_chunks(samples: Samples) -> list[Samples]:
    """Return the speech without its long pauses, in pieces that fit Whisper's window."""
    options = VadOptions(max_speech_duration_s=CHUNK_SECONDS, min_silence_duration_ms=500)
    spans = get_speech_timestamps(samples, options)
    chunks, _ = collect_chunks(samples, spans, max_duration=CHUNK_SECONDS)
    return [chunk for chunk in chunks if len(chunk)]


def halve(chunk: Samples) -> list[Samples]:
    """Split at the quietest tenth of a second in the middle third, to spare the words."""
    step, third = SPEECH_RATE // 10, len(chunk) // 3
    starts = range(third, 2 * third, step)
    quietest = min(starts, key=lambda start: float(np.abs(chunk[start : start + step]).sum()))
    return np.split(chunk, [quietest + step // 2])
