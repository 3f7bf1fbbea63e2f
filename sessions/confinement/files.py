"""Opening a workspace's files while its agent may be swapping them for symlinks.

Every path is opened one name at a time, relative to the directory before it and never through a
link, so there is no moment between a check and its use.
"""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


class FileRefused(Exception):
    """The file may not or cannot be read. The message says why, for the user."""


def open_inside(root: Path, path: str | Path, hidden: Sequence[Path] = ()) -> BinaryIO:
    """Open a regular file in `root`, but not in `hidden`. `path` is absolute or from `root`.

    Symlinks are followed as long as they end inside.
    """
    base = root.resolve()
    try:
        real = Path(os.path.realpath(base / path))
        secret = any(real.is_relative_to(masked) for masked in hidden_within(base, hidden))
        if secret or not real.is_relative_to(base):
            raise FileRefused(f"{path} is outside the workspace.")
        *parents, name = real.relative_to(base).parts or (".",)
        with directory_at(base, parents) as directory:
            return open_regular(directory, name)
    except (ValueError, RecursionError):
        raise FileRefused("That is not a usable path.") from None
    except OSError as error:
        raise FileRefused(f"{path} cannot be read: {error.strerror}.") from None


def hidden_within(root: Path, hidden: Sequence[Path]) -> list[Path]:
    """The real paths of those in `hidden` that lie inside `root`, rather than around it."""
    base = root.resolve()
    return [real for path in hidden if base in (real := path.resolve()).parents]


@contextmanager
def directory_at(root: Path, names: Sequence[str]) -> Iterator[int]:
    """A descriptor for the directory that `names` lead to from `root`."""
    current = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            parent, current = current, open_directory(current, name)
            os.close(parent)
        yield current
    finally:
        os.close(current)


def open_directory(directory: int, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)


def open_regular(directory: int, name: str) -> BinaryIO:
    # Without O_NONBLOCK, opening a FIFO waits for a writer.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    handle = os.open(name, flags, dir_fd=directory)
    if not stat.S_ISREG(os.fstat(handle).st_mode):
        os.close(handle)
        raise OSError(errno.EINVAL, "it is not a regular file")
    return os.fdopen(handle, "rb")
