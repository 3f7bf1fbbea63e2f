"""What one sandbox may use, and the watcher that enforces the part that rlimits cannot.

Bun reserves far more address space than it uses, so RLIMIT_AS would break the Claude CLI, and
the kernel does not apply RLIMIT_NPROC to root.
"""

import contextlib
import ctypes
import os
import signal
from pathlib import Path
from typing import NamedTuple

from sessions.confinement.marks import MARK

WATCHED = "SANDBOX_LIMITS"
"""Holds `memory processes` in the environment of bubblewrap itself, beyond the agent's reach."""

_GIB = 1 << 30
_PROC = Path("/proc")
# Called by number, because portable builds of Python leave `signal.pidfd_send_signal` out.
_PIDFD_SEND_SIGNAL = 424


class Limits(NamedTuple):
    memory: int = 4 * _GIB
    """Bytes, over all processes. Beyond it the largest are killed."""
    processes: int = 1024
    """Threads included. Beyond it fork fails or, on a root node, the sandbox is killed."""
    file_size: int = 4 * _GIB
    tmp_size: int = _GIB
    """Bytes in each of /tmp and /dev/shm, which are held in memory."""


class Watcher:
    """Finds one node's sandboxes by their first process, and measures each in its own /proc."""

    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._seen: dict[str, Limits | None] = {}

    def check(self) -> None:
        self._seen = {
            pid: self._seen[pid] if pid in self._seen else self._limits_of(pid)
            for pid in _pids(_PROC)
        }
        for pid, limits in self._seen.items():
            if limits is not None:
                with contextlib.suppress(OSError):
                    _enforce(_PROC / pid, limits)

    def _limits_of(self, pid: str) -> Limits | None:
        try:
            status = _status(_PROC / pid)
            if status["NSpid"][1:] != ["1"]:
                return None
            entries = os.fsdecode((_PROC / status["PPid"][0] / "environ").read_bytes())
            env = dict(entry.partition("=")[::2] for entry in entries.split("\0"))
            if not env[MARK].startswith(self._mark):
                return None
            memory, processes = env[WATCHED].split()
            return Limits(int(memory), int(processes))
        except (OSError, KeyError, ValueError):
            return None


def _enforce(first: Path, limits: Limits) -> None:
    proc = first / "root/proc"
    try:
        if proc.stat().st_dev == _PROC.stat().st_dev:
            return  # Still being set up: this is the host's /proc.
    except PermissionError:
        _kill(first)  # It has made itself impossible to measure.
        return

    threads = 0
    sizes = []
    for pid in _pids(proc):
        with contextlib.suppress(OSError, KeyError):
            status = _status(proc / pid)
            threads += int(status["Threads"][0])
            sizes.append((_memory(proc / pid, status), pid))
        if threads > limits.processes:
            _kill(first)  # The kernel then ends the whole namespace.
            return

    excess = sum(size for size, _ in sizes) - limits.memory
    for size, pid in sorted(sizes, reverse=True):
        if excess <= 0:
            break
        _kill(proc / pid)
        excess -= size


def _memory(process: Path, status: dict[str, list[str]]) -> int:
    if "RssAnon" not in status:
        # The main thread has exited, and only the others show what the process holds.
        status = _status(process / "task" / _pids(process / "task")[-1])
    return 1024 * sum(int(status[kind][0]) for kind in ("RssAnon", "RssShmem", "VmSwap"))


def _pids(directory: Path) -> list[str]:
    return [name for name in os.listdir(directory) if name.isdigit()]  # noqa: PTH208


def _status(process: Path) -> dict[str, list[str]]:
    lines = os.fsdecode((process / "status").read_bytes()).split("\n")
    return {name: rest.split() for name, _, rest in (line.partition(":") for line in lines)}


def _kill(process: Path) -> None:
    # A directory of /proc names a process whichever namespace numbered it.
    handle = os.open(process, os.O_RDONLY | os.O_DIRECTORY)
    try:
        ctypes.CDLL(None).syscall(_PIDFD_SEND_SIGNAL, handle, signal.SIGKILL, None, 0)
    finally:
        os.close(handle)
