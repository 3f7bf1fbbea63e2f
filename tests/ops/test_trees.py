import io
import os
import tarfile

import pytest

from botyard.ops.backup import trees

SECRET = b"a file of the host"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "host").mkdir()
    (tmp_path / "host/secret").write_bytes(SECRET)
    (root := tmp_path / "workspaces").mkdir()
    return root


def pack(root):
    raw = io.BytesIO()
    with tarfile.TarFile(mode="w", fileobj=raw) as archive:
        (packer := trees.Packer(archive)).pack(root)
    assert SECRET not in raw.getvalue()
    raw.seek(0)
    return raw, packer.missed


def unpack(raw, target):
    target.mkdir()
    with tarfile.TarFile(fileobj=raw) as archive:
        for entry in archive:
            trees.unpack(entry, archive.extractfile(entry) if entry.isreg() else None, target)
    return target


def test_it_keeps_links_as_links_and_leaves_out_what_is_not_data(root, tmp_path):
    (root / "file").symlink_to(tmp_path / "host/secret")
    (root / "folder").symlink_to(tmp_path / "host")
    os.mkfifo(root / "fifo")
    (root / "tool\n").write_text("#!/bin/sh")
    (root / "tool\n").chmod(0o4755)
    root.joinpath(*"d" * (trees.MAX_DEPTH + 5)).mkdir(parents=True)

    raw, [missed] = pack(root)
    copy = unpack(raw, tmp_path / "copy")

    assert missed.endswith("nested too deeply")
    assert sorted(path.name for path in copy.iterdir()) == ["d", "file", "folder", "tool\n"]
    assert (copy / "folder").readlink() == tmp_path / "host"
    assert (copy / "tool\n").stat().st_mode & 0o7777 == 0o755


def test_it_reads_nothing_that_is_swapped_in_as_it_walks(root, tmp_path, monkeypatch):
    for name in ("fifo", "file", "gone", "whole"):
        (root / name).write_text(name)
    (root / "folder").mkdir()
    look = os.lstat

    def look_then_swap(name, *, dir_fd):
        found = look(name, dir_fd=dir_fd)
        if name != "whole":
            (root / name).rename(tmp_path / name)
        if name == "fifo":
            os.mkfifo(root / name)
        elif name in ("file", "folder"):
            (root / name).symlink_to(tmp_path / ("host/secret" if name == "file" else "host"))
        return found

    with monkeypatch.context() as patch:
        patch.setattr(os, "lstat", look_then_swap)
        raw, missed = pack(root)

    assert len(missed) == 3
    assert [path.name for path in unpack(raw, tmp_path / "copy").iterdir()] == ["whole"]


@pytest.mark.parametrize("name", ["workspaces/link/secret", "workspaces/../host/new", "/new/x"])
def test_it_writes_nowhere_but_under_its_root(root, tmp_path, name):
    (root / "link").symlink_to(tmp_path / "host")
    with pytest.raises((OSError, ValueError)):
        trees.unpack(tarfile.TarInfo(name), io.BytesIO(b"changed"), root)
    assert [path.read_bytes() for path in (tmp_path / "host").iterdir()] == [SECRET]
