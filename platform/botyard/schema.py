"""Brings the database up to date before a command or a node uses it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder

from botyard.core.redaction import redact

ADVISORY_LOCK = 0xB07_7A2D


def prepare() -> None:
    try:
        if _shipped() - _applied():
            with _only_migrator():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except OperationalError as error:
        cause = redact(str(error)).strip().partition("\n")[0]
        raise ImproperlyConfigured(
            f"Cannot open the database ({cause}); check BOTYARD_DATABASE_URL and the disk."
        ) from None


def _shipped() -> set[tuple[str, str]]:
    """Going by file names spares every command the import of every migration."""
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }


def _applied() -> set[tuple[str, str]]:
    return set(MigrationRecorder(connection).applied_migrations())


@contextmanager
def _only_migrator() -> Iterator[None]:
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
