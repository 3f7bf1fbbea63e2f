"""Where an import reads from: a directory of the host, or uploaded files held in memory."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from django.conf import settings

from botyard.core.errors import Refused

MAX_FILE = 1_000_000
MAX_DEPTH = 12
IRRELEVANT = frozenset(
    {".git", ".cache", ".npm", ".venv", "venv", "node_modules", "site-packages", "__MACOSX"}
)
# Dotfile managers make these into links. Other links to directories are not followed.
FOLLOWED = frozenset({".claude", "channels", "telegram", ".telegram_bot"})


class Source:
    """Uploaded files. Their paths mean nothing on the host, which is never read."""

    on_host = False

    def __init__(self, files: dict[Path, bytes], named: Collection[Path] = ()) -> None:
        self._files = files
        self.files = sorted(files)
        self.named = set(named)
        """The files and folders that the user pointed at, rather than ones that were found."""

    def has(self, path: Path) -> bool:
        return path in self._files

    def read(self, path: Path) -> bytes:
        if not self.has(path):
            raise Refused(f"{path} is missing, or is not a regular file.")
        if len(data := self._read(path)) > MAX_FILE:
            raise Refused(f"{path} is over {MAX_FILE:,} bytes, too large for a settings file.")
        return data

    def _read(self, path: Path) -> bytes:
        return self._files[path]


class Directory(Source):
    on_host = True

    def __init__(self, path: Path) -> None:
        super().__init__({}, [path, path.parent] if path.is_file() else [path])
        self.files = [path] if path.is_file() else sorted(_walk(path))

    def has(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113 (`Path.is_file` raises when it is denied)

    def _read(self, path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                return file.read(MAX_FILE + 1)
        except OSError as error:
            raise Refused(f"{path} cannot be read ({error.strerror}).") from None


def _walk(root: Path) -> Iterator[Path]:
    own = (settings.HOME, settings.DATA_DIR)
    for top, folders, names in os.walk(root, followlinks=True):
        folder = Path(top)
        if folder in own or len(folder.parts) - len(root.parts) > MAX_DEPTH:
            folders.clear()
            continue
        folders[:] = [
            name
            for name in folders
            if name in FOLLOWED or not (name in IRRELEVANT or os.path.islink(folder / name))  # noqa: PTH114
        ]
        yield from (folder / name for name in names)
