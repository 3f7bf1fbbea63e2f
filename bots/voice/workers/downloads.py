"""Fetching models from the Hugging Face Hub, with progress."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from bots.voice.errors import DownloadFailed
from bots.voice.transcription import Stage
from bots.voice.workers.serving import Report


def download(
    repo: str,
    folder: Path,
    report: Report,
    *,
    weights: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
) -> None:
    """Fetch what is missing. Files appear whole and `weights` last, so it marks completion."""
    if (folder / weights).exists():
        return
    report(Stage.DOWNLOADING, 0)
    try:
        for name in [*required, *optional, weights]:
            bar = _progress_bar(report) if name == weights else _progress_bar(lambda *_: None)
            try:
                hf_hub_download(repo, name, local_dir=folder, token=False, tqdm_class=bar)
            except EntryNotFoundError as error:
                if name not in optional or isinstance(error, LocalEntryNotFoundError):
                    raise
    # The client lets through the errors of whichever HTTP library its version uses.
    except Exception as error:
        raise DownloadFailed(
            f"I could not download {name} from {repo} ({_reason(error)}). Try again, or ask "
            "the operator to check the name, the disk and the connection to huggingface.co."
        ) from error
    report(Stage.DOWNLOADING, 1)


def _reason(error: BaseException) -> str:
    """Name the cause without its text, which may hold a proxy's password or a signed URL."""
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    if error.__cause__:
        return _reason(error.__cause__)
    return getattr(error, "strerror", None) or type(error).__name__


def _progress_bar(report: Report) -> Any:
    class ProgressBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            total, initial = kwargs.get("total"), kwargs.get("initial", 0)
            super().__init__(total=total, initial=initial, file=io.StringIO(), miniters=1)

        def display(self, *args: Any, **kwargs: Any) -> None:
            report(Stage.DOWNLOADING, min(self.n / self.total, 1) if self.total else 0)

    return ProgressBar
