import asyncio
import os
import shutil
import subprocess
import sys

import pytest

from sessions.confinement import snapshots as module
from sessions.confinement.snapshots import SnapshotError, Snapshots
from sessions.confinement.snapshotter import MAX_FILE_SIZE, restore, scan
from sessions.confinement.snapshotter.store import Store

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def root(place):
    return place.root


@pytest.fixture
def snapshots(root, tmp_path):
    return Snapshots(tmp_path / "snapshots", root)


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "snapshots")
    with store.locked():
        yield store


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def contents(root):
    def describe(path):
        if path.is_symlink():
            return path.readlink()
        return (path.read_bytes(), path.stat().st_mode) if path.is_file() else None

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


async def test_it_restores_exactly_and_can_undo_that(snapshots, root):
    odd = ['a "b"\\\n.txt', ":(glob)*", "-x", "żółw", "git~1"]
    odd += [os.fsdecode(b"\xff")] if sys.platform == "linux" else []
    write(root, dict.fromkeys([*odd, "file", "folder/file", "run", "key"], b"one\r\n\0"))
    (root / "run").chmod(0o755)
    (root / "key").chmod(0o600)
    (root / "empty").mkdir()
    (root / "link").symlink_to("file")
    before, first = contents(root), await snapshots.take()

    for name in (*odd, "file", "key", "link"):
        (root / name).unlink()
    shutil.rmtree(root / "folder")
    (root / "empty").rmdir()
    (root / "run").chmod(0o644)
    write(root, dict.fromkeys(["file/now", "folder", "link", "new/deep/file"], "two"))
    after, second = contents(root), await snapshots.take()

    assert await snapshots.restore(first) == []
    assert contents(root) == before
    assert await snapshots.restore(second) == []
    assert contents(root) == after
    assert await snapshots.take() == second


async def test_it_says_what_changed(snapshots, root):
    empty = await snapshots.take()
    write(root, {"kept": "same\n", "edited": "old\n", "gone": "bye\n"})
    first = await snapshots.take()
    (root / "gone").unlink()
    write(root, {"edited": "new\n", "out/nów": "hi\n"})
    second = await snapshots.take()
    changes = [("M", "edited"), ("D", "gone"), ("A", "out/nów")]
    assert await snapshots.changed(first, second) == changes
    diff = await snapshots.diff(first, second)
    assert "--- a/edited\n+++ b/edited\n@@ -1 +1 @@\n-old\n+new\n" in diff
    assert "b/out/nów" in diff and "manifest" not in diff
    await snapshots.restore(empty)
    assert contents(root) == {}


async def test_it_never_touches_what_it_left_out(root):
    snapshots = Snapshots(root / "data/snapshots", root, hidden=[root / "hidden"])
    rules = {".gitignore": ".env\nbuild/\nlogs/*\n!logs/keep\n", "sub/.gitignore": "*.tmp\n"}
    spared = [".env", "build/a", "logs/a", "sub/a.tmp", "node_modules/a", "hidden/a", "big"]
    write(root, rules | dict.fromkeys([*spared, "logs/keep", "a.tmp", "grows"], "old"))
    os.truncate(root / "big", MAX_FILE_SIZE + 1)
    os.mkfifo(root / "fifo")
    first = await snapshots.take()

    write(root, dict.fromkeys([*rules, *spared, "logs/keep", "a.tmp"], "new"))
    os.truncate(root / "grows", MAX_FILE_SIZE + 1)
    second = await snapshots.take()
    tracked = [".gitignore", "a.tmp", "logs/keep", "sub/.gitignore"]
    assert await snapshots.changed(first, second) == [("M", path) for path in tracked]
    assert (await snapshots.diff(first, second)).count("diff --git") == len(tracked)

    assert await snapshots.restore(first) == ["grows"]
    assert {(root / name).read_text() for name in spared} == {"new"}
    assert (root / "logs/keep").read_text() == (root / "a.tmp").read_text() == "old"
    assert (root / "grows").stat().st_size > MAX_FILE_SIZE and (root / "fifo").is_fifo()


async def test_it_ignores_what_a_repository_asks_of_git(snapshots, root, tmp_path):
    trap = f"touch {tmp_path}/sprung"
    config = f'[core]\nfsmonitor = {trap}\n[filter "x"]\nclean = {trap}\nsmudge = {trap}\n'
    for repository in (root, root / "nested"):
        subprocess.run(["git", "init", "-q", repository], check=True, env={"PATH": os.defpath})
        attributes = "* filter=x text eol=lf ident\n"
        write(repository, {".git/config": config, ".gitattributes": attributes, "a": "$Id: $\r\n"})
    os.mkfifo(root / ".gitignore")
    before, first = contents(root), await snapshots.take()
    write(root, {"a": "changed", "nested/a": "changed"})
    assert "nested/a" in await snapshots.diff(first, await snapshots.take())
    await snapshots.restore(first)
    assert contents(root) == before
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("moment", ["before", "during"])
def test_it_never_goes_through_a_symlink(store, root, tmp_path, monkeypatch, moment):
    write(tmp_path, {"host/file": "canary"})
    write(root, {"folder/file": "mine"})
    first = scan.take(store, root, set())
    write(root, {"folder/file": "edited"})

    def swap():
        shutil.rmtree(root / "folder")
        (root / "folder").symlink_to(tmp_path / "host")

    if moment == "before":
        swap()
        assert "canary" not in store.diff(first, scan.take(store, root, set()))
    else:
        monkeypatch.setattr(restore, "take", lambda *args: (scan.take(*args), swap())[0])
    stuck = restore.restore(store, root, set(), first)
    assert stuck == ([] if moment == "before" else ["folder/file"])
    assert (tmp_path / "host/file").read_text() == "canary"


def test_it_reads_only_what_changed_even_if_times_are_forged(store, root, monkeypatch):
    monkeypatch.setattr(scan, "_SETTLED_NS", 0)
    write(root, {"a": "one", "b": "one"})
    status, first = (root / "a").stat(), scan.take(store, root, set())
    write(root, {"a": "two"})
    os.utime(root / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    opened, real = [], scan.open_regular
    monkeypatch.setattr(
        scan, "open_regular", lambda at, name: opened.append(name) or real(at, name)
    )
    assert "+two" in store.diff(first, scan.take(store, root, set()))
    assert opened == ["a"]


async def test_it_is_shared_by_sessions_and_prunes_the_old(snapshots, root, tmp_path):
    write(root, {"a": "old"})
    others = [Snapshots(tmp_path / "snapshots", root) for _ in range(3)]
    (old,) = set(await asyncio.gather(*(other.take() for other in others)))
    write(root, {"a": "new"})
    new = await snapshots.take()
    assert await snapshots.prune(keep=1) == 1
    for id in (old, "--help"):
        with pytest.raises(SnapshotError, match="no longer kept"):
            await snapshots.restore(id)
    (root / "a").unlink()
    await snapshots.restore(new)
    assert (root / "a").read_text() == "new"
    assert await snapshots.prune(days=0) == 2
    assert await snapshots.take() == new


async def test_it_says_when_git_is_missing(snapshots, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "host_path", lambda: str(tmp_path))
    with pytest.raises(SnapshotError, match="need git"):
        await snapshots.take()
