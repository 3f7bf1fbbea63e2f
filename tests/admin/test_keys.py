import io
import os

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command

from access.actions import keys
from access.models import Credential
from bots.models import Bot, SpeechEndpoint
from botyard.core.errors import Refused
from botyard.core.homelock import lock_home
from sessions.models import Workspace
from tests.admin.cast import SECRET


@pytest.fixture
def key_file(settings, tmp_path):
    settings.ENCRYPTION_KEYS = list(settings.ENCRYPTION_KEYS)
    settings.ENCRYPTION_KEY_FILE = tmp_path / "encryption.key"
    settings.ENCRYPTION_KEY_FILE.write_text(settings.ENCRYPTION_KEYS[0])
    return settings.ENCRYPTION_KEY_FILE


def rotate():
    out = io.StringIO()
    call_command("rotatekey", stdout=out)
    return out.getvalue()


def readable_with(settings, key_list):
    settings.ENCRYPTION_KEYS = key_list
    columns = [(Bot, "token"), (Credential, "key"), (Workspace, "variables")]
    columns.append((SpeechEndpoint, "key"))
    try:
        return all(SECRET in v for m, c in columns for v in m.objects.values_list(c, flat=True))
    except Refused:
        return False


def test_it_moves_every_secret_to_a_new_key(cast, key_file, settings):
    old = key_file.read_text()
    assert "Re-encrypted" in rotate()
    assert key_file.stat().st_mode & 0o777 == 0o600 and old not in key_file.read_text()
    assert readable_with(settings, key_file.read_text().split())
    assert not readable_with(settings, [old])


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_it_loses_nothing_when_cut_off(cast, key_file, settings, monkeypatch, writes):
    write, allowed = keys.write, iter(range(writes))

    def fail_in_time(*args):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keys, "write", fail_in_time)
        rotate()
    assert readable_with(settings, key_file.read_text().split())
    rotate()
    assert readable_with(settings, key_file.read_text().splitlines()[:1])


def test_it_will_not_change_the_file_under_a_running_node(cast, key_file):
    with os.fdopen(lock_home(""), "w"), pytest.raises(CommandError, match="stop it"):
        rotate()


def test_it_uses_the_first_of_the_keys_that_the_operator_gave(cast, key_file, settings):
    old, new = key_file.read_text(), Fernet.generate_key().decode()
    settings.ENCRYPTION_KEYS = [new, old]
    assert "the others can be removed" in rotate()
    assert readable_with(settings, [new]) and key_file.read_text() == old
