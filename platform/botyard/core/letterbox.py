"""How hints get from a command to a node that has no Redis: a named pipe in their home."""

import asyncio
import json
import os
import select
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.conf import settings


def _path() -> Path:
    return Path(settings.HOME, "node.hints")


def post(hint: dict[str, Any]) -> None:
    """With no node, or no room in the pipe, the hint is lost."""
    line = f"{json.dumps(hint)}\n".encode()
    # A longer write could be cut short, or mixed with another command's.
    if len(line) <= select.PIPE_BUF:
        with suppress(OSError):
            pipe = os.open(_path(), os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(pipe, line)
            finally:
                os.close(pipe)


async def collect(take: Callable[[dict[str, Any]], None]) -> None:
    """Until cancelled. On a file system with no named pipes, commands wait for the sweep."""
    path, reader = _path(), asyncio.StreamReader()
    try:
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
    except OSError:
        await asyncio.Event().wait()
    # Open for writing too, so that it does not end with each command.
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.open(path, os.O_RDWR), "rb", 0)
    )
    try:
        with closing(pipe):
            async for line in reader:
                take(json.loads(line))
    finally:
        path.unlink(missing_ok=True)
