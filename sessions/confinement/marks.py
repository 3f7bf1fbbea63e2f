"""Finding and ending processes by a mark in their environment.

A mark reads `node/launcher/command/`, so a prefix selects any of the three. Unlike a process
group, it follows a shell that detaches itself.
"""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

MARK = "AGENT_MARK"
_SECONDS_TO_DIE = 2


def kill_marked(prefix: str, known: "Collection[Process]" = ()) -> None:
    """Kill the processes marked with `prefix` or in `known`, and their descendants. Blocks."""
    import psutil  # Kept out of an idle node and its warden.

    # All are frozen first, so that none can fork or be orphaned between a look and the kill.
    frozen: set[Process] = set()
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while time.monotonic() < deadline and (found := family(known, prefix) - frozen):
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


def family(known: "Collection[Process]", prefix: str | None = None) -> "set[Process]":
    """Those in `known` that still run, those marked with `prefix`, and all their descendants."""
    import psutil

    pending = []
    children = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            children[process.ppid()].append(process)
            if process in known or (prefix and process.environ().get(MARK, "").startswith(prefix)):
                pending.append(process)

    found = set()
    while pending:
        process = pending.pop()
        found.add(process)
        pending += children.pop(process.pid, [])
    return found


class Lineage:
    """Remembers the descendants of a process, so that they are still known once orphaned."""

    def __init__(self, ancestor: int) -> None:
        import psutil

        self.members: set[Process] = set()
        self._ancestors: set[Process] = set()
        self._observer = psutil.Process()
        with contextlib.suppress(psutil.NoSuchProcess):
            self._ancestors.add(psutil.Process(ancestor))

    def check(self) -> None:
        self.members = family(self._ancestors | self.members) - self._ancestors - {self._observer}
