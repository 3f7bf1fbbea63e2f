"""Asking git what is ignored, in a scratch tree that holds only copies of the .gitignore files."""

import os
import shutil
from contextlib import ExitStack

from sessions.confinement.snapshotter import ALWAYS_IGNORED, SnapshotError
from sessions.confinement.snapshotter.store import Pipe, Store

# A batch and its answers must fit in a pipe's buffer, which can be as small as this.
_BATCH_BYTES = 4096


class Ignores:
    """Directories end in a slash here, both as a `prefix` and among `names`."""

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self._store = store
        self._stack = stack
        self._tree = store.directory / "rules"
        self._uncopied: dict[str, bytes] = {}
        self._git: Pipe | None = None

    def learn(self, prefix: str, rules: bytes) -> None:
        self._uncopied[prefix] = rules

    def check(self, prefix: str, names: list[str]) -> dict[str, bool]:
        git = self._git = self._git or self._start()
        while self._uncopied:
            directory, rules = self._uncopied.popitem()
            (self._tree / directory).mkdir(parents=True, exist_ok=True)
            (self._tree / directory / ".gitignore").write_bytes(rules)

        verdicts: list[bool] = []
        batch = bytearray()
        for count, name in enumerate(names, 1):
            # A rule that ends in a slash matches only what git can see to be a directory.
            if name.endswith("/"):
                (self._tree / prefix / name).mkdir(parents=True, exist_ok=True)
            batch += os.fsencode(f"./{prefix}{name.removesuffix('/')}\0")
            if len(batch) > _BATCH_BYTES // 2 or count == len(names):
                verdicts += _ask(git, batch)
                batch.clear()
        return dict(zip(names, verdicts, strict=True))

    def _start(self) -> Pipe:
        shutil.rmtree(self._tree, ignore_errors=True)
        self._tree.mkdir()
        self._stack.callback(shutil.rmtree, self._tree, ignore_errors=True)
        exclude = self._store.directory / "info/exclude"
        exclude.parent.mkdir(exist_ok=True)
        exclude.write_text("".join(f"{name}/\n" for name in ALWAYS_IGNORED))
        options = ("--stdin", "-z", "--no-index", "--verbose", "--non-matching")
        return self._stack.enter_context(
            self._store.git("--work-tree=.", "check-ignore", *options, cwd=self._tree)
        )


def _ask(git: Pipe, batch: bytearray) -> list[bool]:
    git.send.write(batch)
    git.send.flush()
    # Each answer has four fields: the rule's file, its line, the rule and the path.
    answers = bytearray()
    missing = 4 * batch.count(0)
    while missing:
        if not (chunk := os.read(git.receive.fileno(), 1 << 16)):
            raise SnapshotError("The snapshot failed: git could not apply .gitignore.")
        answers += chunk
        missing -= chunk.count(0)
    return [rule[:1] not in (b"", b"!") for rule in bytes(answers).split(b"\0")[2::4]]
