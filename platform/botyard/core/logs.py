"""The log: its two formats, the file that a home's processes share, and reading that back."""

import fcntl
import json
import logging
import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import WatchedFileHandler
from pathlib import Path

from django.conf import settings

from botyard.core.redaction import RedactingFormatter, redact

INDENT = "    "
TAIL_BYTES = 512 * 1024

_ENTRY_END = re.compile(rf"\n(?!{INDENT})")


class TextFormatter(RedactingFormatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        # Only an entry starts at the margin, so quoted text cannot pass for one.
        return f"\n{INDENT}".join(super().format(record).splitlines())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Each value is redacted before it is escaped, which would hide it from the patterns.
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            entry["exception"] = redact(self.formatException(record.exc_info))
        return json.dumps(entry)


class SharedFileHandler(WatchedFileHandler):
    """Any process may rotate the file; the others notice, and follow."""

    def __init__(self, filename: Path, max_bytes: int = 10 * 2**20, backups: int = 4) -> None:
        super().__init__(filename, delay=True)
        self._path, self._max_bytes, self._backups = filename, max_bytes, backups

    def emit(self, record: logging.LogRecord) -> None:
        # A full disk must not break the caller. The console still has the entry.
        with suppress(OSError):
            if self.stream is None:
                self.stream = self._open()
                self._statstream()
            super().emit(record)
            if self._full():
                self._rotate()

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def _open(self) -> TextIOWrapper:
        self._path.parent.mkdir(0o700, exist_ok=True)
        handle = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        return os.fdopen(handle, "a", encoding="utf-8", errors="backslashreplace")

    def _full(self) -> bool:
        return self._path.stat().st_size >= self._max_bytes

    def _rotate(self) -> None:
        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._full():
                return
            for number in reversed(range(self._backups)):
                with suppress(FileNotFoundError):
                    _numbered(self._path, number).replace(_numbered(self._path, number + 1))


def _numbered(path: Path, number: int) -> Path:
    return path.with_name(f"{path.name}.{number}") if number else path


def recent() -> list[str]:
    """The latest entries of this home's log, oldest first. They are of every tenant."""
    data = b""
    for number in (0, 1):
        with suppress(FileNotFoundError), _numbered(settings.LOG_FILE, number).open("rb") as file:
            room = TAIL_BYTES - len(data)
            file.seek(max(0, file.seek(0, os.SEEK_END) - room))
            data = file.read(room) + data
    entries = _ENTRY_END.split(data.decode(errors="replace"))
    return list(filter(None, entries[1:] if len(data) == TAIL_BYTES else entries))
