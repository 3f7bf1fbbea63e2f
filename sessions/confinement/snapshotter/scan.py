"""Taking a snapshot: walk the workspace, and hand git the files that changed since the last."""

import hashlib
import marshal
import os
import stat
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from sessions.confinement.files import directory_at, open_directory, open_regular
from sessions.confinement.snapshotter import MAX_ENTRIES, MAX_FILE_SIZE, SnapshotError
from sessions.confinement.snapshotter.ignores import Ignores
from sessions.confinement.snapshotter.store import (
    EXECUTABLE,
    FILE,
    SYMLINK,
    Manifest,
    Pipe,
    Store,
)

_MAX_DEPTH = 64
_MAX_PATH = 700
# Time stamps are coarse, so a file this fresh could change again and look the same.
_SETTLED_NS = 2_000_000_000


class _Memory(NamedTuple):
    """What one scan tells the next."""

    id: str
    stamps: dict[str, tuple[int, ...] | None]
    verdicts: dict[str, tuple[bytes, dict[str, bool]]]
    """For each directory, a digest of the rules in force there and what they ignore."""


def take(store: Store, root: Path, hidden: set[str]) -> str:
    saved = store.directory / "memory"
    before = _recall(store, saved)
    with ExitStack() as stack:
        importer = stack.enter_context(store.git("fast-import", "--quiet", "--depth=0"))
        scan = _Scan(before, hidden, Ignores(store, stack), importer)
        with directory_at(root, ()) as top:
            scan.walk(top, "", b"")
        edits = scan.edits | dict.fromkeys(before.stamps.keys() - scan.now.stamps.keys())
        id = store.write_tree(importer, before.id, edits, scan.manifest)
    if not id:
        raise SnapshotError("The snapshot failed: git stopped early. Try again.")
    store.remember(id)
    if (now := scan.now._replace(id=id)) != before:
        draft = saved.with_suffix(".new")
        draft.write_bytes(marshal.dumps(tuple(now)))
        draft.replace(saved)
    return id


def _recall(store: Store, saved: Path) -> _Memory:
    with suppress(OSError, EOFError, ValueError, TypeError):
        memory = _Memory(*marshal.loads(saved.read_bytes()))
        if store.has(memory.id):
            return memory
    return _Memory("", {}, {})


class _Scan:
    def __init__(
        self, before: _Memory, hidden: set[str], ignores: Ignores, importer: Pipe
    ) -> None:
        self.now = _Memory("", {}, {})
        self.edits: dict[str, str | None] = {}
        self.manifest = Manifest(left_out=[], directories=[], permissions={})
        self._before = before
        self._hidden = hidden
        self._ignores = ignores
        self._importer = importer
        self._entries = 0
        self._settled = time.time_ns() - _SETTLED_NS

    def walk(self, directory: int, prefix: str, rules: bytes) -> None:
        names = self._list(directory)
        if ".gitignore" in names and (own := _read(directory, ".gitignore")):
            self._ignores.learn(prefix, own)
            rules = hashlib.sha256(rules + os.fsencode(prefix) + b"\0" + own).digest()
        ignored = self._ignored(prefix, [n for n in names if _storable(prefix, n)], rules)
        for name in names:
            path = prefix + name.removesuffix("/")
            if ignored.get(name, True) or path in self._hidden:
                kept = False
            elif name.endswith("/"):
                kept = self._enter(directory, name[:-1], path, rules)
            else:
                kept = self._add(directory, name, path)
            if not kept:
                self.manifest["left_out"].append(path)

    def _list(self, directory: int) -> list[str]:
        names = []
        with os.scandir(directory) as entries:
            for entry in entries:
                names.append(entry.name + "/" * entry.is_dir(follow_symlinks=False))
                self._entries += 1
                if self._entries > MAX_ENTRIES:
                    raise SnapshotError(
                        f"The workspace has over {MAX_ENTRIES:,} files, too many for a snapshot. "
                        "Add generated folders to .gitignore."
                    )
        return sorted(names)

    def _ignored(self, prefix: str, names: list[str], rules: bytes) -> dict[str, bool]:
        earlier_rules, known = self._before.verdicts.get(prefix, (b"", {}))
        if earlier_rules != rules:
            known = {}
        if new := [name for name in names if name not in known]:
            known = known | self._ignores.check(prefix, new)
        verdicts = {name: known[name] for name in names}
        self.now.verdicts[prefix] = (rules, verdicts)
        return verdicts

    def _enter(self, parent: int, name: str, path: str, rules: bytes) -> bool:
        try:
            directory = open_directory(parent, name)
        except OSError:
            return False
        try:
            self.manifest["directories"].append(path)
            self.walk(directory, f"{path}/", rules)
        finally:
            os.close(directory)
        return True

    def _add(self, directory: int, name: str, path: str) -> bool:
        try:
            status = os.stat(name, dir_fd=directory, follow_symlinks=False)
        except OSError:
            return False
        link = stat.S_ISLNK(status.st_mode)
        if not (link or stat.S_ISREG(status.st_mode)) or status.st_size > MAX_FILE_SIZE:
            return False
        # The change time is the one that a program cannot set back.
        stamp = (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
        if self._before.stamps.get(path) != stamp:
            content = _read_link(directory, name) if link else _read(directory, name)
            if content is None:
                return False
            mark = len(self.edits) + 1
            self._importer.send.write(b"blob\nmark :%d\ndata %d\n" % (mark, len(content)))
            self._importer.send.write(content)
            mode = SYMLINK if link else EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
            self.edits[path] = f"{mode} :{mark}"
        self.now.stamps[path] = stamp if status.st_ctime_ns < self._settled else None
        if not link and (permissions := status.st_mode & 0o777) not in (0o644, 0o755):
            self.manifest["permissions"][path] = permissions
        return True


def _storable(prefix: str, name: str) -> bool:
    if len(prefix) + len(name) > _MAX_PATH // 4 and len(os.fsencode(prefix + name)) > _MAX_PATH:
        return False
    return name.lower() not in (".git", ".git/") and prefix.count("/") < _MAX_DEPTH


def _read(directory: int, name: str) -> bytes | None:
    try:
        with open_regular(directory, name) as file:
            # Bounded by the size now, in case the file is still growing.
            size = os.fstat(file.fileno()).st_size
            return file.read(size) if size <= MAX_FILE_SIZE else None
    except OSError:
        return None


def _read_link(directory: int, name: str) -> bytes | None:
    if name.lower() == ".gitmodules":
        return None  # git refuses to store this name as a link.
    try:
        return os.fsencode(os.readlink(name, dir_fd=directory))
    except OSError:
        return None
