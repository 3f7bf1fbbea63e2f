"""The database, the broker, and the keys that open what is stored."""

import redis
from django.conf import settings
from django.db import connection

from access.actions import keys
from botyard import schema
from botyard.core import leases
from botyard.core.fields import cipher
from botyard.core.text import count
from botyard.ops.doctor.findings import Findings, fail, ok, warn

BROKER_SECONDS = 3


def database() -> Findings:
    schema.prepare()
    with schema.reporting_failure(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA quick_check(1)")
            if (verdict := cursor.fetchone()[0]) != "ok":
                yield fail(f"The SQLite file is damaged ({verdict}); restore a backup.")
                return
        nodes = count(leases.live_nodes().count(), "node")
    yield ok(f"{connection.display_name} is up to date, with {nodes} running.")


def broker() -> Findings:
    if not settings.CLUSTERED:
        yield ok("Embedded, for a single node.")
        return
    try:
        with redis.Redis.from_url(
            settings.REDIS_URL,
            socket_timeout=BROKER_SECONDS,
            socket_connect_timeout=BROKER_SECONDS,
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        yield fail(f"Cannot use Redis ({error}); check that it runs, and BOTYARD_REDIS_URL.")
    else:
        yield ok("Redis answers.")


def encryption() -> Findings:
    try:
        cipher()
    except ValueError:
        yield fail(
            f"The encryption key is not a Fernet key; put back {settings.ENCRYPTION_KEY_FILE}, "
            "or correct BOTYARD_ENCRYPTION_KEYS."
        )
        return
    keys.check()
    yield ok("The encryption key opens what is stored.")
    if settings.CLUSTERED and keys.kept_in_file():
        yield warn(
            "This node reads its keys from its own home; give every node the same "
            "BOTYARD_ENCRYPTION_KEYS and BOTYARD_SECRET_KEY."
        )
