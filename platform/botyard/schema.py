"""Brings the database up to date before a command or a node uses it."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from botyard import __version__
from botyard.core.redaction import redact

ADVISORY_LOCK = 0xB07_7A2D
COPIES_KEPT = 3

Migrations = set[tuple[str, str]]


def prepare() -> None:
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Botyard needs 3.35; "
            "use one from `uv python install`, or set BOTYARD_DATABASE_URL."
        )
    with reporting_failure():
        if _shipped() - _recognised():
            with only_migrator():
                _migrate()


@contextmanager
def reporting_failure() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        cause = redact(str(error)).strip().partition("\n")[0]
        advice = (
            f"check the disk and {connection.settings_dict['NAME']}, or restore a backup"
            if connection.vendor == "sqlite"
            else "check that PostgreSQL is running, and BOTYARD_DATABASE_URL"
        )
        raise ImproperlyConfigured(f"Cannot use the database ({cause}); {advice}.") from None


def applied() -> Migrations:
    return set(MigrationRecorder(connection).applied_migrations())


def from_a_newer_version(migrations: Migrations) -> bool:
    if not (unknown := migrations - _shipped()):
        return False
    squashes = MigrationLoader(None).replacements.values()
    return bool(unknown - {key for squash in squashes for key in squash.replaces})


def _shipped() -> Migrations:
    """Going by file names spares every command the import of every migration."""
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }


def _recognised() -> Migrations:
    if from_a_newer_version(done := applied()):
        raise ImproperlyConfigured(
            f"The database is from a newer Botyard than this one ({__version__}); "
            "upgrade, or restore a backup from before the newer one ran."
        )
    return done


def _migrate() -> None:
    done = _recognised()
    if not _shipped() - done:
        return  # Another process did it while this one waited.
    if done and connection.vendor == "sqlite":
        _copy_database(f"schema-{len(done):03}")
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _copy_database(name: str) -> None:
    """Named for its schema, so a migration that keeps failing cannot push out older copies."""
    folder: Path = settings.HOME / "before-upgrade"
    folder.mkdir(0o700, exist_ok=True)
    draft = folder / "draft"
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(draft)])
        draft.replace(folder / f"{name}.sqlite3")
    finally:
        draft.unlink(missing_ok=True)
    for old in sorted(folder.glob("*.sqlite3"), key=lambda f: f.stat().st_mtime)[:-COPIES_KEPT]:
        old.unlink()


@contextmanager
def only_migrator() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.HOME / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
