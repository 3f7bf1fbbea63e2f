"""Transcription on this machine, by a Whisper process that is there only while it is needed."""

import threading
from dataclasses import asdict
from pathlib import Path

from bots.voice.child import POLL_SECONDS, Child, pack
from bots.voice.errors import Cancelled
from bots.voice.transcription import Options, Watch


class LocalTranscriber:
    """Keep one for the whole node. Notes from several threads take turns.

    `model` is a name, which is downloaded into `models_dir` on first use, or a folder.
    """

    def __init__(
        self,
        model: str,
        models_dir: Path,
        *,
        idle_seconds: float = 600,
        stall_seconds: float = 300,
    ) -> None:
        self._setup = {"model": model, "models_dir": str(models_dir)}
        self._idle_seconds = idle_seconds
        self._stall_seconds = stall_seconds
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._idle_timer: threading.Timer | None = None

    @property
    def pid(self) -> int | None:
        """The worker's process id, while there is one."""
        child = self._child
        return child.pid if child else None

    def transcribe(self, audio: bytes, options: Options, watch: Watch) -> str:
        while not self._lock.acquire(timeout=POLL_SECONDS):
            if watch.cancelled():
                raise Cancelled("Transcription was stopped.")
        try:
            request = {**self._setup, "audio": pack(audio), "options": asdict(options)}
            return self._running_child().ask(request, watch, self._stall_seconds)
        finally:
            self._restart_idle_timer()
            self._lock.release()

    def close(self) -> None:
        """End the worker, after the note in hand if there is one."""
        with self._lock:
            self._stop()

    def _running_child(self) -> Child:
        if self._child is None or self._child.pid is None:
            self._stop()
            self._child = Child("local")
        return self._child

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(self._idle_seconds, self._stop_if_idle)
        self._idle_timer.daemon = True
        self._idle_timer.start()

    def _stop_if_idle(self) -> None:
        with self._lock:
            # A note that was in hand when this timer fired has started a newer one.
            if self._idle_timer is threading.current_thread():
                self._stop()

    def _stop(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._child:
            self._child.kill()
        self._child = self._idle_timer = None
