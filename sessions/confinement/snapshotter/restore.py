"""Putting a snapshot back, touching only what differs and what both sides recorded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sessions.confinement.files import directory_at
from sessions.confinement.snapshotter.scan import take
from sessions.confinement.snapshotter.store import SYMLINK, Change, Pipe, Store, is_under


def restore(store: Store, root: Path, hidden: set[str], id: str) -> list[str]:
    """Returns the paths that could not be put back."""
    wanted = store.manifest(id)
    # This also keeps everything that is about to be overwritten.
    current = take(store, root, hidden)
    present = store.manifest(current)
    changes = store.changes(current, id)
    stuck = [change.path for change in changes if change.left_out and change.status != "D"]
    changes = [change for change in changes if not change.left_out]

    for path in (change.path for change in changes if change.status == "D"):
        with _noting(path, stuck), _parent(root, path) as (directory, name):
            os.unlink(name, dir_fd=directory)
    _match_directories(
        root,
        set(present["directories"]),
        set(wanted["directories"]),
        {*present["left_out"], *wanted["left_out"]},
    )
    with store.git("cat-file", "--batch") as objects:
        for change in (change for change in changes if change.status != "D"):
            content = _blob(objects, change)
            permissions = wanted["permissions"].get(change.path, int(change.mode, 8) & 0o777)
            with _noting(change.path, stuck), _parent(root, change.path) as (directory, name):
                _write(directory, name, content, None if change.mode == SYMLINK else permissions)
    return sorted(stuck)


def _match_directories(
    root: Path, present: set[str], wanted: set[str], left_out: set[str]
) -> None:
    # rmdir spares a directory that still holds something left out.
    for path in sorted(present - wanted, reverse=True):
        if not is_under(path, left_out):
            with suppress(OSError), _parent(root, path) as (directory, name):
                os.rmdir(name, dir_fd=directory)
    for path in sorted(wanted - present):
        if not is_under(path, left_out):
            with suppress(OSError), _parent(root, path) as (directory, name):
                os.mkdir(name, dir_fd=directory)


def _blob(objects: Pipe, change: Change) -> bytes:
    objects.send.write(f"{change.blob}\n".encode())
    objects.send.flush()
    size = int(objects.receive.readline().split()[2])
    return objects.receive.read(size + 1)[:size]


def _write(directory: int, name: str, content: bytes, permissions: int | None) -> None:
    """Write a file, or a link if there are no permissions.

    It is renamed into place, which replaces a symlink or hard link rather than going through it.
    """
    draft = f".restore-{os.urandom(8).hex()}"
    try:
        if permissions is None:
            os.symlink(content, draft, dir_fd=directory)
        else:
            handle = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory)
            with os.fdopen(handle, "wb") as file:
                file.write(content)
                os.fchmod(handle, permissions)
        os.rename(draft, name, src_dir_fd=directory, dst_dir_fd=directory)
    except OSError:
        os.unlink(draft, dir_fd=directory)
        raise


@contextmanager
def _parent(root: Path, path: str) -> Iterator[tuple[int, str]]:
    *parents, name = path.split("/")
    with directory_at(root, parents) as directory:
        yield directory, name


@contextmanager
def _noting(path: str, stuck: list[str]) -> Iterator[None]:
    try:
        yield
    except OSError:
        stuck.append(path)
