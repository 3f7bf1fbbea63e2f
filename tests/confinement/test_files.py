import os

import pytest

from sessions.confinement.files import FileRefused, open_inside


@pytest.fixture
def root(place, tmp_path):
    for directory, text in ((place.root / "out", "mine"), (tmp_path / "workspace2", "canary")):
        directory.mkdir()
        (directory / "report").write_text(text)
    return place.root


def test_it_opens_a_file_by_any_path_that_stays_inside(root):
    (root / "latest").symlink_to("out/report")
    for path in ("out/report", root / "out/report", "out/../latest"):
        with open_inside(root, path, hidden=[root.parent]) as file:
            assert file.read() == b"mine"


def test_it_refuses_everything_else(root):
    outside = root.with_name("workspace2")
    (root / "file-link").symlink_to(outside / "report")
    (root / "directory-link").symlink_to(outside)
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    refusals = {
        "outside the workspace": [
            *("../workspace2/report", outside / "report", outside / "absent"),
            *("file-link", "directory-link/report"),
        ],
        "not a regular file": ["fifo", "out", ""],
        "cannot be read": ["absent", "loop", "x" * 5000],
        "not a usable path": ["a\0b"],
    }
    for reason, paths in refusals.items():
        for path in paths:
            with pytest.raises(FileRefused, match=reason):
                open_inside(root, path)
    with pytest.raises(FileRefused, match="outside the workspace"):
        open_inside(root, "out/report", hidden=[root / "out"])


@pytest.mark.parametrize("swapped", ["out", "out/report"])
def test_it_is_not_fooled_by_a_swap_after_the_check(root, monkeypatch, swapped):
    realpath = os.path.realpath

    def check_then_swap(path, **options):
        real = realpath(path, **options)
        if real.endswith("report"):
            (root / swapped).rename(root / "aside")
            (root / swapped).symlink_to(root.parent / swapped.replace("out", "workspace2"))
        return real

    with monkeypatch.context() as patch, pytest.raises(FileRefused):
        patch.setattr(os.path, "realpath", check_then_swap)
        open_inside(root, "out/report")
    assert (root / "out/report").read_text() == "canary"
