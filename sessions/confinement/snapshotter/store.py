"""The git directory. A snapshot is a tree of `files/` and a `manifest`, named by its hash."""

import fcntl
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, TypedDict

from sessions.confinement.snapshotter import SnapshotError

FILE, EXECUTABLE, SYMLINK = "100644", "100755", "120000"

_MAX_DIFF = 1024 * 1024
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_FLUSH": "1",
}
# git never checks these trees out, so it need not refuse names that some file system would.
_SETTINGS = ("protectNTFS=false", "protectHFS=false", "quotePath=false", "compression=1")
_COMPARE = ("diff-tree", "-r", "--relative=files/")


class Manifest(TypedDict):
    """What a git tree cannot say."""

    left_out: list[str]
    directories: list[str]
    permissions: dict[str, int]
    """Of the files that are neither 644 nor 755."""


class Change(NamedTuple):
    status: str
    path: str
    mode: str
    blob: str
    left_out: bool
    """One side left the path out, so it only seems to have come or gone."""


class Pipe(NamedTuple):
    send: IO[bytes]
    receive: IO[bytes]


class Store:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._refs = directory / "refs/snapshots"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._refs.exists():
                self._run("init", "--bare", "--quiet", "--template=")
                self._refs.mkdir()
            yield

    @contextmanager
    def git(self, *arguments: str, cwd: Path | None = None) -> Iterator[Pipe]:
        settings = [word for setting in _SETTINGS for word in ("-c", f"core.{setting}")]
        with subprocess.Popen(
            ["git", f"--git-dir={self.directory}", *settings, *arguments],
            cwd=cwd or self.directory,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            assert process.stdin is not None and process.stdout is not None
            try:
                yield Pipe(process.stdin, process.stdout)
            except BaseException:
                process.kill()
                raise
        # check-ignore exits with 1 if nothing matched, and a diff that is cut off with SIGPIPE.
        if process.returncode not in (0, 1, -13):
            raise SnapshotError(f"The snapshot failed in git {arguments[0]}. Is the disk full?")

    def has(self, id: str) -> bool:
        return re.fullmatch(r"[0-9a-f]{40,64}", id) is not None and (self._refs / id).exists()

    def remember(self, id: str) -> None:
        """Keep a tree from being collected. The ref's time stamp says when it was last taken."""
        draft = self.directory / "ref"
        draft.write_text(f"{id}\n")
        draft.replace(self._refs / id)

    def write_tree(
        self, importer: Pipe, base: str, edits: Mapping[str, str | None], manifest: Manifest
    ) -> str:
        """Apply `edits` (a mode and a blob for each path, or None to delete it) to `base`."""
        lines = ["commit refs/heads/draft", "committer - <> 0 +0000", "data 0"]
        if base:
            lines.append(f'M 040000 {base} ""')
        lines += [f"D {_quoted(path)}" for path, entry in edits.items() if entry is None]
        lines += [f"M {entry} {_quoted(path)}" for path, entry in edits.items() if entry]
        text = json.dumps(manifest, sort_keys=True)
        lines += [f"M {FILE} inline manifest", f"data {len(text)}", text]
        # Only the tree is wanted, so the branch is dropped again.
        lines += ['ls ""', "", "reset refs/heads/draft", ""]
        importer.send.write(os.fsencode("\n".join(lines)))
        importer.send.close()
        answer = importer.receive.read().split()
        return answer[2].decode() if answer else ""

    def manifest(self, id: str) -> Manifest:
        if not self.has(id):
            raise SnapshotError("That snapshot is no longer kept. Choose a later one.")
        manifest: Manifest = json.loads(self._run("cat-file", "blob", f"{id}:manifest"))
        return manifest

    def changes(self, a: str, b: str) -> list[Change]:
        left_out = {*self.manifest(a)["left_out"], *self.manifest(b)["left_out"]}
        fields = os.fsdecode(self._run(*_COMPARE, "-z", a, b)).split("\0")
        changes = []
        for summary, path in zip(fields[:-1:2], fields[1::2], strict=True):
            _, mode, _, blob, status = summary.split()
            changes.append(
                Change(status.replace("T", "M"), path, mode, blob, is_under(path, left_out))
            )
        return changes

    def diff(self, a: str, b: str) -> str:
        # A file that stops being ignored, such as .env, must not be printed as if it were new.
        only_one = set(self.manifest(a)["left_out"]) ^ set(self.manifest(b)["left_out"])
        seeming = [change.path for change in self.changes(a, b) if change.left_out]
        tops = only_one & {top for path in seeming for top in _lineage(path)}
        excluded = [f":(exclude,literal)files/{path}" for path in tops]
        with self.git(*_COMPARE, "--patch", "-M", a, b, "--", "files", *excluded) as pipe:
            patch = pipe.receive.read(_MAX_DIFF + 1)
        note = "\n[The rest of the diff is too long to show.]\n" if len(patch) > _MAX_DIFF else ""
        return patch[:_MAX_DIFF].decode(errors="replace") + note

    def prune(self, days: float, keep: int) -> int:
        refs = sorted(((ref.stat().st_mtime, ref) for ref in self._refs.iterdir()), reverse=True)
        oldest = time.time() - days * 86400
        dropped = [ref for rank, (taken, ref) in enumerate(refs) if rank >= keep or taken < oldest]
        for ref in dropped:
            ref.unlink()
        if dropped:
            self._run("repack", "-a", "-d", "-q", "-n", "--threads=1", "--no-write-bitmap-index")
            self._run("prune")
        return len(dropped)

    def _run(self, *arguments: str) -> bytes:
        with self.git(*arguments) as pipe:
            return pipe.receive.read()


def is_under(path: str, tops: set[str]) -> bool:
    return not tops.isdisjoint(_lineage(path))


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _lineage(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]


def _quoted(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"files/{escaped}"'
