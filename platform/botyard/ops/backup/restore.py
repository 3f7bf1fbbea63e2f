"""Restoring a backup into an empty install, on either database."""

import gzip
import os
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import DatabaseError, connection, transaction

from access import audit
from access.actions import keys
from access.actions.tenants import DEFAULT_TENANT
from access.models import Credential, Tenant
from bots.models import Bot
from botyard import schema
from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.homelock import lock_home
from botyard.core.models import Node
from botyard.ops import retention
from botyard.ops.backup import history, manifest, tables, trees
from botyard.ops.backup.manifest import Manifest
from sessions.models import Usage, Workspace

Entries = Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]

DAMAGE = (
    *(EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError),
    *(ValueError, LookupError, TypeError, StopIteration),
)


def restore(path: Path) -> list[str]:
    """Returns what there is to tell the operator."""
    with _alone():
        _require_empty()
        with _reporting_failure(path), schema.only_migrator():
            _read_through(path)
            about, notes = _replace_install(_entries(path))
        schema.prepare()
        _settle_in(about)
    return [f"Restored the backup of {about.made_at}. Start Botyard when you are ready.", *notes]


@contextmanager
def _alone() -> Iterator[None]:
    lock = lock_home("stop it before you restore")
    try:
        if connection.vendor != "sqlite" and leases.live_nodes().exists():
            raise Refused("A node is running on this database; stop them all before you restore.")
        yield
    finally:
        os.close(lock)


def _require_empty() -> None:
    """A first start and sign-in make the operator and a tenant, which are no loss."""
    if (
        any(model._default_manager.exists() for model in (Bot, Workspace, Credential, Usage))
        or Tenant.objects.exclude(name=DEFAULT_TENANT).exists()
        or get_user_model().objects.count() > 1
    ):
        raise Refused(
            "This install is not empty; restore into a new BOTYARD_HOME, or a new database."
        )


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE:
        cause, advice = "it is damaged, or is not a Botyard backup", "try another copy"
    except InvalidToken:
        cause, advice = "its keys do not open its secrets", "make it again with the right keys"
    except OSError as error:
        cause, advice = str(error.strerror), "check the file, and the free space here"
    except DatabaseError as error:
        cause, advice = str(error).partition("\n")[0], "check the database and its free space"
    else:
        return
    raise Refused(f"Cannot restore {path} ({cause}), so nothing was changed; {advice}.")


def _read_through(path: Path) -> None:
    """The checksum comes last, and nothing is touched before it has been seen."""
    with gzip.open(path) as packed:
        while packed.read(2**20):
            pass


def _entries(path: Path) -> Entries:
    with tarfile.open(path, "r:gz") as archive:
        while entry := archive.next():
            yield entry, archive.extractfile(entry) if entry.isreg() else None
            trees.forget_entries(archive)


def _replace_install(entries: Entries) -> tuple[Manifest, list[str]]:
    first, content = next(entries)
    if first.name != manifest.NAME or not content:
        raise ValueError("the manifest is missing")
    about = Manifest.read(content)
    settings.DATA_DIR.mkdir(0o700, parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="restoring-", dir=settings.DATA_DIR) as staging,
        connection.constraint_checks_disabled(),
        transaction.atomic(),
    ):
        _load(about, entries, Path(staging))
        connection.check_constraints()
        return about, [*_move_workspaces(Path(staging)), *_adopt_keys(about)]


def _load(about: Manifest, entries: Entries, staging: Path) -> None:
    # Keys given in the environment cannot be changed from here, so the secrets move to them.
    known = [*settings.ENCRYPTION_KEYS, *about.encryption_keys]
    rekey = None if keys.kept_in_file() else MultiFernet([Fernet(key) for key in known])
    unfilled = {f"tables/{t}.jsonl": m for t, m in history.reset_to(about.applied).items()}
    if connection.vendor == "postgresql":
        # A migration may have made them immediate, and tables come in no particular order.
        with connection.cursor() as cursor:
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
    for entry, content in entries:
        if content and entry.name in unfilled:
            tables.load(unfilled.pop(entry.name), iter(content), rekey)
        else:
            trees.unpack(entry, content, staging)
    if unfilled:
        raise ValueError("a table is missing")


def _move_workspaces(staging: Path) -> list[str]:
    root: Path = settings.DATA_DIR / trees.FOLDER
    root.mkdir(0o700, exist_ok=True)
    for folder in list(staging.iterdir()):
        if not os.path.lexists(root / folder.name):
            folder.rename(root / folder.name)
    kept = len(list(staging.iterdir()))
    return [f"Workspace folders that were here already ({kept}) are unchanged."] if kept else []


def _adopt_keys(about: Manifest) -> Iterator[str]:
    if keys.kept_in_file():
        # The home's own SQLite file, if it is being left behind, must stay readable.
        spare = connection.vendor != "sqlite" and any(settings.HOME.glob("*.sqlite3"))
        ours = settings.ENCRYPTION_KEYS if spare else []
        keys.use(list(dict.fromkeys([*about.encryption_keys, *ours])))
    secret_file: Path = settings.HOME / "secret.key"
    if secret_file.exists() and secret_file.read_text().strip() == settings.SECRET_KEY:
        keys.write(secret_file, [about.secret_key])
    elif about.secret_key != settings.SECRET_KEY:
        yield "BOTYARD_SECRET_KEY is not the backup's, so everyone must sign in again."
    if about.env_file:
        keys.write(copy := settings.HOME / ".env.restored", about.env_file.splitlines())
        yield f"Its settings are in {copy}; copy those that you still want to .env."


@transaction.atomic
def _settle_in(about: Manifest) -> None:
    """The old nodes are gone, and their leases with them. Their files are on this host now."""
    Node.objects.all().delete()
    moved = Workspace.objects.filter(host__in=["", about.host])
    if not settings.CLUSTERED:
        Workspace.objects.update(host="")
    elif settings.DATA_DIR == settings.HOME:
        moved.update(host=settings.HOST_NAME)
    else:
        moved.filter(path="").update(host="")  # They are on shared storage.
        moved.exclude(path="").update(host=settings.HOST_NAME)
    audit.record(audit.COMMAND_LINE, None, "backup.restored", f"the backup of {about.made_at}")
    # A session that began during the backup left a folder, and its id will be given out again.
    retention.remove_folders_of_gone_sessions()
