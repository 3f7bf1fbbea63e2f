"""Reads uploaded files and archives into memory. Nothing is unpacked onto the disk."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from bots.importing.sources import IRRELEVANT, MAX_DEPTH, MAX_FILE, Source
from botyard.core.errors import Refused

MAX_UPLOAD = 20_000_000
MAX_UNPACKED = 100_000_000
MAX_ENTRIES = 20_000
ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.gz)\Z", re.IGNORECASE)
LOOSE = Path("/uploaded")
ADVICE = "pack only the bridges' settings"

Entry = tuple[str, Callable[[], IO[bytes] | None]]
"""A name, and how to open it. Links and folders have no content."""


def source_of(uploads: Iterable[tuple[str, IO[bytes]]]) -> Source:
    """Loose files count as one folder, and each archive as another."""
    files: dict[Path, bytes] = {}
    named, received, unpacked = {LOOSE}, 0, 0
    for name, upload in uploads:
        data = upload.read(MAX_UPLOAD + 1)
        if (received := received + len(data)) > MAX_UPLOAD:
            raise Refused(f"That is over {MAX_UPLOAD // 10**6} MB; {ADVICE}.")
        if not ARCHIVE.search(name):
            if LOOSE / name in files:
                raise Refused(f"Two files are named {name}; pack their folders in an archive.")
            files[LOOSE / name] = data
            named.add(LOOSE / name)
            continue
        named.add(root := Path("/", ARCHIVE.sub("", name)))
        for path, content in _unpack(name, data):
            files[root / path] = content
            if (unpacked := unpacked + len(content)) > MAX_UNPACKED or len(files) > MAX_ENTRIES:
                raise _too_much(name)
    return Source(files, named)


def _unpack(name: str, data: bytes) -> Iterator[tuple[PurePosixPath, bytes]]:
    entries = _zip_entries if name.lower().endswith(".zip") else _tar_entries
    try:
        for number, (inner, opener) in enumerate(entries(name, data), 1):
            if number > MAX_ENTRIES:
                raise _too_much(name)
            path = PurePosixPath(inner.replace("\\", "/").lstrip("/"))
            if ".." in path.parts or IRRELEVANT.intersection(path.parts):
                continue
            if len(path.parts) > MAX_DEPTH + 1:
                raise Refused(f"{name} has folders more than {MAX_DEPTH} deep; {ADVICE}.")
            if file := opener():
                yield path, file.read(MAX_FILE + 1)
    except (
        zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, ValueError,
        RuntimeError,  # What `zipfile` raises for a password.
    ):  # fmt: skip
        raise Refused(
            f"{name} cannot be unpacked; make a plain zip or tar.gz, with no password."
        ) from None


def _zip_entries(name: str, data: bytes) -> Iterator[Entry]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for info in archive.infolist():
            # Other methods are decompressed with no limit on their output.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            yield info.filename, _nothing if info.is_dir() else partial(archive.open, info)


def _tar_entries(name: str, data: bytes) -> Iterator[Entry]:
    # Unzipped first, since `tarfile` would read a header of any length.
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED:
        raise _too_much(name)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for info in archive:
            yield info.name, partial(archive.extractfile, info) if info.isfile() else _nothing


def _nothing() -> None:
    return None


def _too_much(name: str) -> Refused:
    limits = f"{MAX_ENTRIES:,} files or {MAX_UNPACKED // 10**6} MB"
    return Refused(f"{name} unpacks to more than {limits}; {ADVICE}.")
