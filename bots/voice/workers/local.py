"""The resident worker behind `LocalTranscriber`."""

import re
from pathlib import Path

from faster_whisper.utils import _MODELS as REPOSITORIES

from bots.voice.child import unpack
from bots.voice.errors import EngineFailed
from bots.voice.transcription import Options, Stage
from bots.voice.workers.audio import decode
from bots.voice.workers.detection import speech_chunks
from bots.voice.workers.downloads import download
from bots.voice.workers.serving import Report, Request, serve
from bots.voice.workers.whisper import Whisper

REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Worker:
    def __init__(self) -> None:
        self._whisper: Whisper | None = None

    def handle(self, request: Request, report: Report) -> str:
        options = Options(**request["options"])
        # Before the model, so that a refusal or silence never waits for a download.
        chunks = speech_chunks(decode(unpack(request["audio"]), options.max_seconds))
        if not chunks:
            return ""
        if self._whisper is None:
            folder = find_model(request["model"], Path(request["models_dir"]), report)
            self._whisper = Whisper(folder, request["model"])
        report(Stage.DECODING, 0)
        texts, done, total = [], 0, sum(map(len, chunks))
        for chunk, text in zip(chunks, self._whisper.transcribe(chunks, options), strict=True):
            texts.append(text)
            done += len(chunk)
            report(Stage.DECODING, done / total)
        return " ".join(filter(None, texts))


def locate(model: str, models_dir: Path) -> tuple[Path, str]:
    """The folder that `model` stands for, and the repository to fill it from if it is a name."""
    repo, folder = REPOSITORIES.get(model, model), Path(model).expanduser()
    if REPOSITORY.fullmatch(repo) and (model in REPOSITORIES or not folder.is_dir()):
        return models_dir / repo.replace("/", "--"), repo
    return folder, ""


def complete(folder: Path) -> bool:
    # Without a tokenizer of its own, faster-whisper would quietly fetch another model's.
    return all((folder / name).is_file() for name in ("model.bin", "tokenizer.json"))


def find_model(model: str, models_dir: Path, report: Report) -> Path:
    """Return the folder that `model` stands for, downloading it if need be."""
    folder, repo = locate(model, models_dir)
    if repo:
        download(
            repo,
            folder,
            report,
            weights="model.bin",
            required=["config.json", "tokenizer.json"],
            optional=["preprocessor_config.json", "vocabulary.json", "vocabulary.txt"],
        )
    if not complete(folder):
        raise EngineFailed(
            "BOTYARD_WHISPER_MODEL is neither a model's name, such as small, nor a folder "
            "with model.bin and tokenizer.json. Ask the operator to correct it."
        )
    return folder


if __name__ == "__main__":
    serve(Worker().handle)
