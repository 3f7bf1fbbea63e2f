"""Reading and writing audio in memory, with PyAV."""

import io
from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from bots.voice.errors import BadAudio, TooLong

Samples = NDArray[np.float32]

SPEECH_RATE = 16_000  # What Whisper and the voice detector take.
# Telegram is reported to play a note with any other rate in its header at the wrong speed.
OPUS_RATE = 48_000
# FFmpeg also knows playlists and scripts, which would have it open other files and URLs.
CONTAINERS = "ogg,amr,mp3,mov,wav,flac,matroska,aac"
MAX_DAMAGED_SHARE = 0.05
UNREADABLE = (
    "That file is damaged or is not audio that I can read. "
    "Send a voice note, or OGG, MP3, M4A, MP4, WAV or AMR."
)


def decode(data: bytes, max_seconds: int) -> Samples:
    """Return the first sound track as mono at `SPEECH_RATE`."""
    try:
        with _open(data) as container:
            if not container.streams.audio:
                raise BadAudio("That file has no sound track. Send a voice note instead.")
            _check_length((container.duration or 0) / av.time_base, max_seconds)
            parts, count = [], 0
            for frame in _resampled(container):
                # The header's length may be absent or false.
                count += frame.samples
                _check_length(count / SPEECH_RATE, max_seconds)
                parts.append(frame.to_ndarray()[0])
    except (av.FFmpegError, ValueError, OSError) as error:
        raise BadAudio(UNREADABLE) from error
    if not parts:
        raise BadAudio(UNREADABLE)
    samples: Samples = np.nan_to_num(np.concatenate(parts), copy=False, posinf=0, neginf=0)
    return samples


def encode_opus(samples: Samples, rate: int) -> bytes:
    """Return mono samples as an OGG/Opus voice note."""
    frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
    frame.sample_rate = rate
    file = io.BytesIO()
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", OPUS_RATE, {"b": "32000"}, layout="mono")
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return file.getvalue()


def _open(data: bytes) -> InputContainer:
    # PyAV 18 fails on tags that are not UTF-8 unless told otherwise; 19 has no such argument.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
    limits = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    container: InputContainer = av.open(io.BytesIO(data), "r", container_options=limits, **lenient)
    return container


def _resampled(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield the sound, passing over the odd bad packet as a player would."""
    resampler = av.AudioResampler("flt", "mono", SPEECH_RATE)
    packets = damaged = 0
    for packet in container.demux(container.streams.audio[0]):
        packets += 1
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            damaged += 1
            continue
        for frame in frames:
            yield from resampler.resample(frame)
    if damaged > packets * MAX_DAMAGED_SHARE:
        raise BadAudio(UNREADABLE)
    yield from resampler.resample(None)


def _check_length(seconds: float, max_seconds: int) -> None:
    if seconds > max_seconds:
        limit = f"{max_seconds / 60:g} minutes" if max_seconds >= 120 else f"{max_seconds} seconds"
        raise TooLong(f"That recording is longer than {limit}. Send it in shorter parts.")
