import gzip
import io
import json
import shutil
import tarfile
from contextlib import contextmanager
from types import SimpleNamespace
from uuid import uuid4

import pytest
from cryptography.fernet import Fernet
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from access.models import AuditEntry, Authenticator, Tenant
from bots.models import Bot, Outgoing, Piece
from botyard import schema
from botyard.core.errors import Refused
from botyard.core.models import Node
from botyard.ops.backup.restore import restore
from sessions.models import Session, Usage
from tests.doubles.script import script
from tests.harness import wait_until
from tests.harness.postgres import Postgres, binaries

BINARY = bytes(range(256))


def facts():
    """Times, decimals, JSON, binary and encrypted fields, as the product reads them."""
    return (
        list(Bot.objects.values_list("pk", "token", "created_at", "offset")),
        list(Usage.objects.order_by("pk").values()),
        list(AuditEntry.objects.exclude(action="backup.restored").order_by("pk").values()),
        [(row.params, bytes(row.file)) for row in Outgoing.objects.exclude(file=None)],
        [(row.parcel, bytes(row.data)) for row in Piece.objects.all()],
        list(Authenticator.objects.values_list("user", "secret")),
    )


@pytest.fixture(scope="module")
def saved(make_yard, django_db_blocker):
    """A backup taken beside a running node, after one turn."""
    yard = make_yard()
    with django_db_blocker.unblock(), yard.attached():
        yard.start()
        door = yard.add_bot()
        door.owner.say("Remember the word quince. " + script({"text": "Noted."}))
        door.owner.wait_for("Noted.")
        door.wait_idle()
        wait_until(lambda: any(yard.home.rglob("state/projects/*/*.jsonl")), "the transcript")
        (door.root / "notes.txt").write_text("kept")
        Outgoing.objects.create(
            bot=door.bot, chat_id=1, params={"é": "\\\n"}, file=BINARY, state="parked"
        )
        Piece.objects.create(parcel=uuid4(), start=0, data=BINARY)
        Authenticator.objects.create(user=User.objects.create_user("ann"), secret="ab" * 20)
        gone = Tenant.objects.create(name="gone")
        Tenant.objects.filter(pk=gone.pk).delete()
        (yard.home / ".env").write_text("BOTYARD_MAX_SESSIONS=7\n")
        path = yard.folder / "yard.tar.gz"
        yard.run("backup", path)
        refusal = yard.run("restore", path, check=False).stderr
        found = SimpleNamespace(
            path=path, door=door, facts=facts(), last_tenant=gone.pk, refusal=refusal, yard=yard
        )
        yard.node.kill()
    yield found
    yard.close()


@contextmanager
def restored(yard, path, **variables):
    yard.run("restore", path, **variables)
    with yard.attached():
        yield


def rewrite(source, target, change):
    """`change` maps an entry's name and bytes to new bytes, or to None to leave it out."""
    with tarfile.open(source) as old, tarfile.open(target, "w:gz") as new:
        for entry in old:
            data = change(entry.name, old.extractfile(entry).read() if entry.isreg() else b"")
            if data is not None:
                entry.size = len(data)
                new.addfile(entry, io.BytesIO(data))


def test_it_restores_an_install_that_carries_on_its_conversation(saved, new_yard):
    assert saved.path.stat().st_mode & 0o777 == 0o600
    assert saved.door.telegram.token.encode() not in gzip.decompress(saved.path.read_bytes())
    assert "before you restore" in saved.refusal

    yard, door = new_yard(), saved.door
    with restored(yard, saved.path):
        assert facts() == saved.facts
        assert not Node.objects.exists()
        assert not Session.objects.exclude(node=None).exists()
        assert Tenant.objects.create(name="next").pk > saved.last_tenant
        assert (door.root / "notes.txt").read_text() == "kept"
        for name in ("secret.key", "encryption.key"):
            assert (yard.home / name).read_text() == (saved.yard.home / name).read_text()
        assert "MAX_SESSIONS" in (yard.home / ".env.restored").read_text()
        with pytest.raises(Refused, match="not empty"):
            restore(saved.path)

        yard.start()
        door.owner.say(script({"text": "Still here."}))
        door.owner.wait_for("Still here.")
        assert "quince" in door.model_saw()


@pytest.mark.cluster
def test_it_moves_to_postgresql_under_other_keys_and_back(saved, new_yard, settings):
    if not (shutil.which("redis-server") and binaries()):
        pytest.skip("It needs PostgreSQL and redis-server.")
    key = Fernet.generate_key().decode()
    with Postgres() as server:
        cluster = new_yard(postgres_url=server.url)
        with restored(cluster, saved.path, ENCRYPTION_KEYS=key):
            settings.ENCRYPTION_KEYS = [key]
            assert facts() == saved.facts
            assert Tenant.objects.create(name="next").pk > saved.last_tenant
        cluster.run("backup", again := cluster.folder / "again.tar.gz", ENCRYPTION_KEYS=key)
        cluster.close()
    with restored(new_yard(postgres_url=""), again):
        assert facts() == saved.facts


def test_it_changes_nothing_for_an_archive_that_it_cannot_use(saved, new_yard):
    yard, whole = new_yard(), saved.path.read_bytes()
    Tenant.objects.create(name="default")
    before = {path: path.read_bytes() for path in yard.home.glob("*.key")}
    bad = yard.folder / "bad"

    def refused(words):
        with pytest.raises(Refused, match=words):
            restore(bad)
        assert [tenant.name for tenant in Tenant.objects.all()] == ["default"]
        assert {path: path.read_bytes() for path in before} == before
        assert not [*yard.home.glob("workspaces/*"), *yard.home.glob("restoring-*")]

    def manifest(**changes):
        return lambda name, data: (
            json.dumps(json.loads(data) | changes).encode() if name == "manifest.json" else data
        )

    refused("No such file")
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for content in (b"", b"text", gzip.compress(b"text"), whole[:-3], flipped):
        bad.write_bytes(content)
        refused("damaged")
    for words, change in (
        ("damaged", lambda name, data: None if name == "tables/bots_bot.jsonl" else data),
        ("nothing was changed", lambda n, d: d.partition(b"\n")[0] if "_tenant." in n else d),
        ("newer Botyard", manifest(format=2)),
        ("newer Botyard", manifest(migrations=[["bots", "9999_future"]])),
    ):
        rewrite(saved.path, bad, change)
        refused(words)


def test_it_restores_a_backup_of_an_older_schema(new_yard):
    old = new_yard()
    old.add_bot()
    expected, latest = facts(), schema.applied()
    call_command("migrate", "otp_totp", "0002", verbosity=0)
    old.run("backup", path := old.folder / "old.tar.gz")
    assert schema.applied() < latest

    with restored(new_yard(), path):
        assert schema.applied() == latest
        assert facts() == expected


def test_it_refuses_to_save_over_a_file_or_where_an_agent_reads(saved):
    assert "exists already" in saved.yard.run("backup", saved.path, check=False).stderr
    [root] = saved.yard.home.glob("workspaces/*/work")
    assert "in a workspace" in saved.yard.run("backup", root / "keys", check=False).stderr
    assert not (root / "keys").exists()


def test_it_copies_sqlite_before_migrating_and_refuses_a_newer_database(new_yard):
    yard = new_yard(postgres_url="")
    Tenant.objects.create(name="marker")
    call_command("migrate", "otp_totp", "0002", verbosity=0)
    yard.run("status")
    [copy] = (yard.home / "before-upgrade").iterdir()
    with connection.cursor() as cursor:
        cursor.execute("ATTACH %s AS old", [str(copy)])
        assert cursor.execute("SELECT name FROM old.access_tenant").fetchall() == [("marker",)]
        [(migrations,)] = cursor.execute("SELECT count(*) FROM old.django_migrations")
    assert migrations < len(schema.applied())

    MigrationRecorder(connection).record_applied("bots", "9999_future")
    result = yard.run("runbot", check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("The database is from a newer Botyard")
