import io

import av
import numpy as np
import pytest

from bots.voice.errors import BadAudio, TooLong
from bots.voice.workers.audio import SPEECH_RATE, decode
from bots.voice.workers.detection import halve


def tone(container_format, codec, seconds=2, title="tone", **options):
    wave = np.sin(np.arange(48_000 * seconds, dtype=np.float32) * np.float32(np.pi / 60)) / 2
    frame = av.AudioFrame.from_ndarray(np.stack([wave, wave]), format="fltp", layout="stereo")
    frame.sample_rate = 48_000
    file = io.BytesIO()
    with av.open(file, "w", format=container_format, options=options) as container:
        container.metadata["title"] = title
        stream = container.add_stream(codec, 48_000)
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("ogg", "libopus"),
        ("mp3", "mp3"),
        ("ipod", "aac"),
        ("mp4", "aac"),
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("webm", "libopus"),
        ("adts", "aac"),
    ],
)
def test_it_decodes_each_format_to_the_same_sound(container, codec):
    samples = decode(tone(container, codec), 60)
    assert len(samples) / SPEECH_RATE == pytest.approx(2, abs=0.1)
    pitch = np.abs(np.fft.rfft(samples)).argmax() * SPEECH_RATE / len(samples)
    assert pitch == pytest.approx(400, abs=2)


def test_it_tolerates_tags_that_are_not_utf8():
    data = tone("wav", "pcm_s16le", title="cafe").replace(b"cafe", b"caf\xe9")
    assert len(decode(data, 60)) == 2 * SPEECH_RATE


@pytest.mark.parametrize("data", [b"", b"not audio" * 100, b"OggS" + bytes(500)], ids=len)
def test_it_refuses_what_is_not_audio(data):
    with pytest.raises(BadAudio, match="damaged or is not audio"):
        decode(data, 60)


def test_it_refuses_a_video_without_sound():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", 1, width=16, height=16)
        container.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")) + stream.encode(None))
    with pytest.raises(BadAudio, match="no sound track"):
        decode(file.getvalue(), 60)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_it_does_not_follow_a_playlist_to_another_file(playlist, tmp_path, monkeypatch):
    (tmp_path / "other.mp3").write_bytes(tone("mp3", "mp3"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadAudio):
        decode(playlist.encode(), 60)


@pytest.mark.parametrize("live", ["0", "1"], ids=["length in the header", "no length"])
def test_it_refuses_a_recording_past_the_limit(live):
    with pytest.raises(TooLong, match="longer than 2 seconds"):
        decode(tone("webm", "libopus", seconds=3, live=live), 2)


def test_it_halves_speech_at_a_pause():
    samples = np.ones(9 * SPEECH_RATE, np.float32)
    samples[5 * SPEECH_RATE : int(5.2 * SPEECH_RATE)] = 0
    first, second = halve(samples)
    assert first[-1] == second[0] == 0
    assert len(first) + len(second) == len(samples)
