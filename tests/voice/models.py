"""Real speech models for tests, fetched once. `python -m tests.voice.models` fills the cache."""

import fcntl
import importlib.util
import os
import pwd
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest

# The account's home rather than $HOME, which tests point at a scratch directory.
CACHE = Path(pwd.getpwuid(os.getuid()).pw_dir) / ".cache" / "botyard-tests"
VOICE = "en_US-ljspeech-medium"


class Unavailable(Exception):
    pass


def _cached(name: str, repo: str, files: list[str], build: Callable[[Path, Path], None]) -> Path:
    """Return a folder of the cache, first having `build` make it from a download."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE / name
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                source, built = Path(scratch, "source"), Path(scratch, "built")
                _download(repo, files, source)
                built.mkdir()
                build(source, built)
                built.rename(folder)
    return folder


def _download(repo: str, files: list[str], folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    try:
        for name in files:
            hf_hub_download(repo, name, local_dir=folder, token=False)
    except OSError as error:
        raise Unavailable(f"{repo} could not be downloaded: {error}") from error


def fetch_whisper(size: str = "tiny") -> Path:
    def build(source: Path, built: Path) -> None:
        from tests.voice.whisper_conversion import convert

        convert(source, built)

    documents = ["config", "generation_config", "preprocessor_config", "tokenizer"]
    files = [*(f"{name}.json" for name in documents), "model.safetensors"]
    return _cached(f"whisper-{size}", f"openai/whisper-{size}", files, build)


def fetch_voice() -> Path:
    def build(source: Path, built: Path) -> None:
        for file in source.glob(f"en/**/{VOICE}.onnx*"):
            shutil.move(file, built)

    if importlib.util.find_spec("piper") is None:
        raise Unavailable("the `speech` extra (piper-tts) is not installed")
    model = f"en/en_US/ljspeech/medium/{VOICE}.onnx"
    folder = _cached(VOICE, "rhasspy/piper-voices", [model, f"{model}.json"], build)
    return folder / f"{VOICE}.onnx"


def _or_skip(fetch: Callable[[], Path]) -> Path:
    try:
        return fetch()
    except Unavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def whisper_model() -> Path:
    """The folder of Whisper `tiny`."""
    return _or_skip(fetch_whisper)


@pytest.fixture(scope="session")
def piper_voice() -> Path:
    """The default voice's .onnx file."""
    return _or_skip(fetch_voice)


if __name__ == "__main__":
    print(fetch_whisper())
    print(fetch_voice())
