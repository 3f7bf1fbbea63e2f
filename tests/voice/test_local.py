import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from bots.voice import errors
from bots.voice.child import worker_environment
from bots.voice.local import LocalTranscriber
from bots.voice.transcription import Options, Quality, Stage, Watch
from bots.voice.workers import whisper
from bots.voice.workers.audio import decode
from tests.voice.notes import note, word_error_rate


class Recorder(Watch):
    def __init__(self):
        self.fractions = {stage: [] for stage in Stage}

    def progress(self, stage, fraction):
        self.fractions[stage].append(fraction)


class CancelOnceDecoding(Recorder):
    def cancelled(self):
        return bool(self.fractions[Stage.DECODING])


def hear(transcriber, name, watch=None, **options):
    return transcriber.transcribe(note(name).audio, Options(**options), watch or Watch())


def assert_hears(transcriber, name, watch=None, **options):
    heard = hear(transcriber, name, watch, **options)
    assert word_error_rate(note(name).text, heard) <= 0.2, heard


def has_ended(pid, timeout=30):
    deadline = time.monotonic() + timeout
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)
    return True


@pytest.fixture(scope="module")
def local(whisper_model, tmp_path_factory):
    with closing(LocalTranscriber(str(whisper_model), tmp_path_factory.mktemp("models"))) as made:
        yield made


@pytest.mark.parametrize("quality", Quality)
def test_it_transcribes_at_each_quality(local, quality):
    assert_hears(local, "short_speech.ogg", quality=quality)


def test_it_gives_each_thread_its_own_text(local):
    names = ["phone.amr", "short_command.ogg", "video_note.mp4"]
    with ThreadPoolExecutor() as pool:
        texts = list(pool.map(lambda name: hear(local, name), names))
    for name, text in zip(names, texts, strict=True):
        assert word_error_rate(note(name).text, text) <= 0.2


def test_it_reports_progress_through_a_long_note(local):
    watch = Recorder()
    assert_hears(local, "long.ogg", watch)
    fractions = watch.fractions[Stage.DECODING]
    assert fractions == sorted(set(fractions))
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(fractions) > 3


@pytest.mark.parametrize("name", ["silence.ogg", "clicks.ogg"])
def test_it_hears_nothing_in_silence_or_noise(local, name):
    assert hear(local, name, vocabulary=("Postgres",)) == ""


def test_it_spells_words_as_the_vocabulary_does(local):
    assert "upload" in hear(local, "short_command.ogg", language="en", vocabulary=("upload",))


def test_it_survives_a_vocabulary_longer_than_the_prompt(local):
    assert_hears(local, "short_speech.ogg", vocabulary=tuple(f"term{n}" for n in range(500)))


def test_it_refuses_bad_input_and_keeps_its_worker(local):
    assert_hears(local, "short_speech.ogg")
    pid = local.pid
    with pytest.raises(errors.BadAudio):
        local.transcribe(b"not audio", Options(), Watch())
    with pytest.raises(errors.TooLong):
        hear(local, "long.ogg", max_seconds=60)
    with pytest.raises(errors.EngineFailed, match="does not know the language 'xx'"):
        hear(local, "short_speech.ogg", language="xx")
    assert local.pid == pid


def test_it_keeps_the_end_of_speech_that_is_past_the_token_limit(whisper_model, monkeypatch):
    monkeypatch.setattr(whisper, "MAX_TOKENS", 36)
    model, dense = whisper.Whisper(whisper_model, ""), note("medium.ogg")
    [text] = model.transcribe([decode(dense.audio, 60)], Options(Quality.FAST))
    assert word_error_rate(dense.text, text) <= 0.25
    assert "printed book" in text


def test_it_cancels_by_killing_the_worker_and_then_starts_another(local):
    assert_hears(local, "short_speech.ogg")
    pid = local.pid
    with pytest.raises(errors.Cancelled):
        hear(local, "long.ogg", CancelOnceDecoding())
    assert not psutil.pid_exists(pid)
    assert_hears(local, "short_speech.ogg")


def test_it_reports_a_worker_that_dies_in_mid_note(local):
    class Killer(Watch):
        def progress(self, stage, fraction):
            os.kill(local.pid, signal.SIGKILL)

    with pytest.raises(errors.EngineFailed, match="ended unexpectedly"):
        hear(local, "long.ogg", Killer())


def test_it_kills_a_worker_that_stalls_before_it_has_read_the_note(tmp_path):
    stalling = LocalTranscriber("tiny", tmp_path, stall_seconds=0.5)
    pids = set()

    class Freezer(Watch):
        def cancelled(self):
            pids.add(stalling.pid)
            os.kill(stalling.pid, signal.SIGSTOP)
            return False

    with closing(stalling), pytest.raises(errors.Stalled, match="no progress"):
        stalling.transcribe(bytes(1 << 20), Options(), Freezer())
    assert [psutil.pid_exists(pid) for pid in pids] == [False]


def test_it_downloads_on_first_use_and_leaves_when_idle(hub, whisper_model, tmp_path):
    with closing(LocalTranscriber("tiny", tmp_path, idle_seconds=1)) as transcriber:
        assert transcriber.pid is None
        with pytest.raises(errors.DownloadFailed, match="HTTP 404"):
            hear(transcriber, "short_speech.ogg")

        for file in whisper_model.iterdir():
            hub[f"/Systran/faster-whisper-tiny/resolve/main/{file.name}"] = file
        watch = Recorder()
        assert_hears(transcriber, "short_speech.ogg", watch)
        fractions = watch.fractions[Stage.DOWNLOADING]
        assert fractions == sorted(fractions)
        assert (fractions[0], fractions[-1]) == (0, 1)
        assert has_ended(transcriber.pid)

        hub.clear()
        assert_hears(transcriber, "short_speech.ogg")


def test_it_explains_a_model_that_is_neither_a_name_nor_a_model_folder(tmp_path):
    transcriber = LocalTranscriber(str(tmp_path), tmp_path)
    with closing(transcriber), pytest.raises(errors.EngineFailed, match="BOTYARD_WHISPER_MODEL"):
        hear(transcriber, "short_speech.ogg")


NODE = """
import os, sys
from bots.voice import commands, endpoint, local, speakable, speaking, transcription

class Crash(transcription.Watch):
    def progress(self, stage, fraction):
        heavy = {"av", "numpy", "faster_whisper", "piper", "django"} & set(sys.modules)
        print(transcriber.pid, *heavy, flush=True)
        os._exit(1)

transcriber = local.LocalTranscriber(sys.argv[1], ".")
transcriber.transcribe(sys.stdin.buffer.read(), transcription.Options(), Crash())
"""


def test_it_keeps_heavy_libraries_out_of_the_node_and_dies_with_it(whisper_model):
    node = subprocess.run(
        [sys.executable, "-c", NODE, whisper_model],
        input=note("long.ogg").audio,
        stdout=subprocess.PIPE,
        env=worker_environment({}),
    )
    pid, *heavy = node.stdout.split()
    assert heavy == []
    assert has_ended(int(pid))


def test_it_passes_workers_no_secrets():
    source = {"https_proxy": "p", "HF_ENDPOINT": "e", "HF_TOKEN": "t", "BOTYARD_OPENAI_KEY": "k"}
    assert worker_environment(source).keys() & source.keys() == {"https_proxy", "HF_ENDPOINT"}
