"""Making a backup, beside running nodes."""

import gzip
import io
import os
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings

from botyard import schema
from botyard.core.errors import Refused
from botyard.core.text import printable
from botyard.ops.backup import history, manifest, tables, trees
from botyard.ops.backup.manifest import Manifest
from sessions.directories import agents_can_write
from sessions.models import Workspace

MISSES_SHOWN = 10


def create(path: Path) -> list[str]:
    """Returns what there is to tell the operator."""
    # An existing database is saved as it is, so that this can come before an upgrade's migration.
    if not schema.applied() or schema.from_a_newer_version(schema.applied()):
        schema.prepare()
    if os.path.lexists(path):
        raise Refused(f"{path} exists already; choose another name, or remove it first.")
    if agents_can_write(path.parent):
        raise Refused(f"{path} is in a workspace, and a backup holds every key; choose elsewhere.")
    try:
        with _new_archive(path) as archive:
            packer = trees.Packer(archive)
            rows = _pack_database(packer, path.parent)
            if (root := settings.DATA_DIR / trees.FOLDER).is_dir():
                packer.pack(root)
    except OSError as error:
        raise Refused(
            f"Cannot write {path} ({error.strerror}); check the folder and its free space."
        ) from None
    return [
        f"Saved {rows:,} rows and {packer.files:,} files in {path}.",
        "It is not encrypted, and holds the keys to every token. Only its owner may read it; "
        "encrypt it before it leaves this machine.",
        *_omissions(packer.missed),
    ]


@contextmanager
def _new_archive(path: Path) -> Iterator[tarfile.TarFile]:
    """It has mode 0600, and takes its name only once it is whole."""
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            with (
                gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as packed,
                tarfile.TarFile(mode="w", fileobj=packed) as archive,
            ):
                yield archive
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _pack_database(packer: trees.Packer, scratch: Path) -> int:
    rows = 0
    with tables.snapshot():
        about = Manifest.of_this_install()
        _add(packer, manifest.NAME, io.BytesIO(about.encode()))
        for table, model in history.models_at(about.applied).items():
            # A tar entry begins with its size, so each table waits on disk until that is known.
            with tempfile.TemporaryFile(dir=scratch) as spool:
                rows += tables.dump(model, spool)
                _add(packer, f"tables/{table}.jsonl", spool)
    return rows


def _add(packer: trees.Packer, name: str, content: IO[bytes]) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.mtime = content.seek(0, os.SEEK_END), 0o600, int(time.time())
    content.seek(0)
    packer.add(entry, content)


def _omissions(missed: list[str]) -> Iterator[str]:
    for miss in missed[:MISSES_SHOWN]:
        yield f"Not saved whole: {printable(os.fsencode(miss).decode(errors='replace'))}"
    if len(missed) > MISSES_SHOWN:
        yield f"Nor were {len(missed) - MISSES_SHOWN:,} more."
    if own := Workspace.objects.exclude(path="").count():
        yield f"Workspaces in directories of your own ({own}) are yours to back up."
    elsewhere = Workspace.objects.exclude(host__in=["", settings.HOST_NAME])
    if hosts := sorted(set(elsewhere.values_list("host", flat=True))):
        yield f"Files on other hosts are not in it; run this on {', '.join(hosts)} as well."
