"""Changing the key that encrypts tokens, API keys and variables."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cryptography.fernet import Fernet
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Model

from access import audit
from access.audit import Actor
from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.fields import EncryptedTextField, decrypt
from botyard.core.homelock import lock_home

RETIRED = "retired.key"


def kept_in_file() -> bool:
    """Whether the keys in use are those of the home, rather than BOTYARD_ENCRYPTION_KEYS."""
    path: Path = settings.ENCRYPTION_KEY_FILE
    return path.exists() and path.read_text().split() == settings.ENCRYPTION_KEYS


def check() -> None:
    """Refuse keys that are not those of the database, before anything is written with them."""
    for model, name in _encrypted_columns():
        model._base_manager.exclude(**{name: ""}).values_list(name).first()
    if node := leases.live_nodes().exclude(seal="").first():
        decrypt(node.seal)


def rotate(actor: Actor) -> int:
    """Move every secret to a new key in the home's key file.

    At every moment the file holds each key that a row may need, so a crash loses nothing.
    """
    if settings.CLUSTERED:
        raise Refused(
            "Nodes of a cluster share their keys through BOTYARD_ENCRYPTION_KEYS; "
            "put a new key first in it on every node, restart them, and run this again."
        )
    path: Path = settings.ENCRYPTION_KEY_FILE
    lock = lock_home("stop it first, since it would not know the new key")
    try:
        new, old = Fernet.generate_key().decode(), path.read_text().split()
        use([new, *old])
        moved = reencrypt(actor)
        write(path.with_name(RETIRED), old)
        use([new])
    finally:
        os.close(lock)
    return moved


@transaction.atomic
def reencrypt(actor: Actor) -> int:
    """Write every secret again under the first key. It is safe beside running nodes."""
    moved = 0
    for model, name in _encrypted_columns():
        rows = model._base_manager.exclude(**{name: ""})
        for pk, secret in rows.select_for_update().values_list("pk", name):
            moved += rows.filter(pk=pk).update(**{name: secret})
    audit.record(actor, None, "key.rotated", "the encryption key", f"{moved} re-encrypted")
    return moved


def _encrypted_columns() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, EncryptedTextField):
                yield model, field.name


def use(keys: Sequence[str]) -> None:
    write(settings.ENCRYPTION_KEY_FILE, keys)
    settings.ENCRYPTION_KEYS = list(keys)


def write(path: Path, keys: Sequence[str]) -> None:
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text("".join(f"{key}\n" for key in keys))
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
