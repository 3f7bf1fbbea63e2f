"""The node's side of the warden: a small process that ends agents when the node cannot.

The warden (see `patrol`) holds one end of a pipe. However the node dies, the pipe closes.
"""

import atexit
import contextlib
import math
import os
import secrets
import subprocess
import sys
import threading
import time
from pathlib import Path


class _Warden:
    def __init__(self) -> None:
        self.mark = f"{secrets.token_hex(8)}/"
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._deadline = math.inf

    def start(self) -> None:
        with self._lock:
            if self._process is not None and self._process.poll() is None:
                return
            self._process = subprocess.Popen(
                [sys.executable, "-E", "-m", f"{__package__}.patrol", self.mark, str(os.getpid())],
                cwd=Path(__file__).parents[2],
                env={},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                # A signal to the node's process group must not reach it.
                start_new_session=True,
            )
            assert self._process.stdin is not None
            os.set_blocking(self._process.stdin.fileno(), False)
        if self._deadline > time.monotonic():
            self.set_deadline(self._deadline)

    def set_deadline(self, deadline: float) -> None:
        self._deadline = deadline
        if self._process is not None and self._process.stdin is not None:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(f"{deadline}\n".encode())

    def dismiss(self) -> None:
        if self._process is not None and self._process.stdin is not None:
            self._process.stdin.close()


_warden = _Warden()
atexit.register(_warden.dismiss)


def beat(seconds: float | None) -> None:
    """Have every agent killed unless this is called again within `seconds`. None disarms."""
    _warden.set_deadline(math.inf if seconds is None else time.monotonic() + seconds)


def launcher_mark() -> str:
    return f"{_warden.mark}{secrets.token_hex(8)}/"


def command_mark(launcher: str) -> str:
    """A mark for one command of a launcher. The warden is on duty from here on."""
    _warden.start()
    return f"{launcher}{secrets.token_hex(4)}/"
