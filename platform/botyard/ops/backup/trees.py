"""Workspaces into and out of an archive, while their agents may be changing them.

Each name is opened relative to its directory's descriptor and never through a link, so nothing
that is swapped in can lead outside. A link is stored as a link.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tarfile import DIRTYPE, SYMTYPE, TarFile, TarInfo
from typing import IO, Any, cast

from sessions.confinement.files import directory_at, open_directory, open_regular

FOLDER = "workspaces"
MAX_DEPTH = 100


class Packer:
    def __init__(self, archive: TarFile) -> None:
        self._archive = archive
        self.files = 0
        self.missed: list[str] = []

    def add(self, entry: TarInfo, content: Any = None) -> None:
        self._archive.addfile(entry, content)
        forget_entries(self._archive)

    def pack(self, root: Path) -> None:
        with directory_at(root, []) as directory:
            for name in sorted(os.listdir(directory)):  # noqa: PTH208
                self._pack(directory, f"{FOLDER}/{name}")

    def _pack(self, directory: int, path: str) -> None:
        name = path.rpartition("/")[2]
        entry, content, children = TarInfo(path), None, []
        with ExitStack() as opened:
            # Only reading is forgiven. A failure to write the archive must end the backup.
            try:
                found = os.lstat(name, dir_fd=directory)
                if stat.S_ISLNK(found.st_mode):
                    entry.type, entry.linkname = SYMTYPE, os.readlink(name, dir_fd=directory)
                elif stat.S_ISREG(found.st_mode):
                    file = opened.enter_context(open_regular(directory, name))
                    found, content = os.fstat(file.fileno()), _Padded(file)
                    entry.size = found.st_size
                elif not stat.S_ISDIR(found.st_mode):
                    return  # A FIFO or a socket holds nothing.
                elif path.count("/") > MAX_DEPTH:
                    self.missed.append(f"{path}: nested too deeply")
                    return
                else:
                    inner = opened.enter_context(_directory(directory, name))
                    entry.type, children = DIRTYPE, sorted(os.listdir(inner))  # noqa: PTH208
            except FileNotFoundError:
                return
            except OSError as error:
                self.missed.append(f"{path}: {error.strerror}")
                return
            entry.mode, entry.mtime = found.st_mode & 0o777, int(found.st_mtime)
            self.add(entry, content)
            self.files += entry.isreg()
            if content and content.short:
                self.missed.append(f"{path}: it shrank while it was read")
            for child in children:
                self._pack(inner, f"{path}/{child}")


class _Padded:
    """A file that yields as much as its tar header promised, even if it has shrunk since."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.short = False

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self.short |= len(data) < size
        return data.ljust(size, b"\0")


@contextmanager
def _directory(parent: int, name: str) -> Iterator[int]:
    directory = open_directory(parent, name)
    try:
        yield directory
    finally:
        os.close(directory)


def forget_entries(archive: TarFile) -> None:
    """A `TarFile` remembers every entry, which for a million files is a gigabyte."""
    cast(Any, archive).members.clear()


def unpack(entry: TarInfo, content: IO[bytes] | None, root: Path) -> None:
    """Create one entry under `root`, replacing nothing and passing through no link."""
    top, *parents, name = entry.name.split("/")
    if top != FOLDER or {"", ".", ".."} & {*parents, name}:
        raise ValueError("an entry leads outside the workspaces")
    with directory_at(root, parents) as directory:
        if entry.isdir():
            os.mkdir(name, entry.mode & 0o777 | 0o700, dir_fd=directory)
        elif entry.issym():
            os.symlink(entry.linkname, name, dir_fd=directory)
        elif content:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(name, flags, 0o600, dir_fd=directory), "wb") as file:
                shutil.copyfileobj(content, file)
                file.flush()
                os.fchmod(file.fileno(), entry.mode & 0o777)
                os.utime(file.fileno(), (entry.mtime, entry.mtime))
        else:
            raise ValueError("an entry is neither a file, a folder nor a link")
