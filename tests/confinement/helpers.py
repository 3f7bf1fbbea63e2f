import asyncio
import time

import psutil
import pytest

from sessions.confinement import sandbox
from sessions.confinement.launcher import Place


def place_in(base, root=None):
    root = root or base / "workspace"
    place = Place(root, root, base / "home", base / "state", base / "shared", base / "private")
    place.make()
    return place


def need_sandbox():
    if reason := sandbox.probe():
        pytest.skip(reason)


async def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.01)
    return value


def sleepers(label):
    """The live processes running `sleep <label>`."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if process.info["cmdline"] == ["sleep", label]
    ]


class Books:
    """A meter that keeps one row per call in memory."""

    def __init__(self):
        self.rows = []
        self.refusal = None
        self.writable = asyncio.Event()
        self.writable.set()

    async def admit(self):
        if self.refusal:
            raise self.refusal
        self.rows.append(row := _Row(self))
        return row

    def totals(self):
        kinds = ("input", "output", "cache_read", "cache_write")
        recorded = [row.tokens for row in self.rows if row.tokens]
        return {kind: sum(getattr(tokens, kind) for tokens in recorded) for kind in kinds}


class _Row:
    model = tokens = None

    def __init__(self, books):
        self._books = books

    async def record(self, model, tokens):
        await self._books.writable.wait()
        self.model, self.tokens = model, tokens
