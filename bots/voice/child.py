"""The node's end of a worker process. `workers/serving.py` is the other end.

A request is one line of JSON on the worker's standard input. It answers with any number of
`{"stage", "fraction"}` lines, then `{"result"}` or `{"error", "message"}`.
"""

import base64
import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from bots.voice import errors
from bots.voice.transcription import Stage, Watch

POLL_SECONDS = 0.2
PIPE_BYTES = 1 << 16

# What a download or a GPU needs. Tokens, such as HF_TOKEN, are left out on purpose.
INHERITED = (
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
    "HF_ENDPOINT", "HF_HUB_OFFLINE", "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT",
    "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH",
)  # fmt: skip


def worker_environment(source: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in source.items() if name.upper() in INHERITED} | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONUTF8": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # Plain HTTP, which needs no cache outside the models' folder.
        "HF_HUB_DISABLE_XET": "1",
        # The matrices that numpy sees are small, and its spare threads spin while they wait.
        "OPENBLAS_NUM_THREADS": "1",
    }


def pack(data: bytes) -> str:
    return base64.b64encode(data).decode()


def unpack(text: str) -> bytes:
    return base64.b64decode(text)


class Child:
    """A running module of `bots.voice.workers`, for one thread at a time."""

    def __init__(self, worker: str) -> None:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"bots.voice.workers.{worker}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=worker_environment(os.environ),
                start_new_session=True,
            )
        except OSError as error:
            raise errors.EngineFailed(f"The speech process could not start: {error}.") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        # A stalled worker stops reading, and must not take the caller with it.
        os.set_blocking(self._input.fileno(), False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    @property
    def pid(self) -> int | None:
        """The process id, or None once it has ended."""
        return self._process.pid if self._process.poll() is None else None

    def ask(self, request: Mapping[str, Any], watch: Watch, stall_seconds: float) -> str:
        """Return the worker's result. It is killed if the exchange is cut short."""
        try:
            reply = self._await_reply(request, watch, stall_seconds)
        except BaseException:
            self.kill()
            raise
        if "error" in reply:
            raise getattr(errors, reply["error"])(reply["message"])
        return str(reply["result"])

    def kill(self) -> None:
        if self.pid:
            # macOS answers with EPERM for a group whose members have all just ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._input.close()
        self._output.close()

    def _await_reply(
        self, request: Mapping[str, Any], watch: Watch, stall_seconds: float
    ) -> dict[str, Any]:
        last_heard = time.monotonic()
        for line in self._exchange(json.dumps(request).encode() + b"\n"):
            if watch.cancelled():
                raise errors.Cancelled("Transcription was stopped.")
            if line:
                message: dict[str, Any] = json.loads(line)
                if "stage" not in message:
                    return message
                watch.progress(Stage(message["stage"]), message["fraction"])
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > stall_seconds:
                raise errors.Stalled(
                    f"The speech process made no progress for {stall_seconds:g} seconds "
                    "and was stopped. Try again."
                )
        raise errors.EngineFailed(
            "The speech process ended unexpectedly, perhaps for lack of memory. "
            "Try again, or ask the operator to check the log."
        )

    def _exchange(self, request: bytes) -> Iterator[bytes]:
        """Send the request. Yield each line that comes back, and b"" after each quiet wait."""
        unsent, received = memoryview(request), bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(self._input, selectors.EVENT_WRITE)
            selector.register(self._output, selectors.EVENT_READ)
            while True:
                ready = {key.fileobj for key, _ in selector.select(POLL_SECONDS)}
                if not ready:
                    yield b""
                if self._input in ready:
                    try:
                        unsent = unsent[os.write(self._input.fileno(), unsent[:PIPE_BYTES]) :]
                    except BrokenPipeError:
                        return
                    if not unsent:
                        selector.unregister(self._input)
                if self._output in ready:
                    if not (data := os.read(self._output.fileno(), PIPE_BYTES)):
                        return
                    received += data
                    if b"\n" in data:
                        *lines, received = received.split(b"\n")
                        yield from map(bytes, lines)
