"""Finding and ending processes by a mark in their environment.

A mark reads `node/launcher/command/`, so a prefix selects any of the three. Unlike a process
group, it follows a shell that detaches itself, and it works on Linux and macOS alike.
"""

import contextlib
import time
from collections import defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

MARK = "AGENT_MARK"
_SECONDS_TO_DIE = 2


def kill_marked(prefix: str) -> None:
    """Kill the processes whose mark starts with `prefix`, and their descendants. Blocks."""
    import psutil  # Kept out of an idle node and its warden.

    # All are frozen first, so that none can fork or be orphaned between a look and the kill.
    frozen: set[Process] = set()
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while time.monotonic() < deadline and (found := _marked(prefix) - frozen):
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.suspend()
        frozen |= found
    for process in frozen:
        with contextlib.suppress(psutil.Error):
            process.kill()

    deadline = time.monotonic() + _SECONDS_TO_DIE
    for process in frozen:
        with contextlib.suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.002)


def _marked(prefix: str) -> "set[Process]":
    import psutil

    pending = []
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
            if process.environ().get(MARK, "").startswith(prefix):
                pending.append(process)

    found = set()
    while pending:
        process = pending.pop()
        found.add(process)
        pending += children.pop(process.pid, [])
    return found
