"""Nodes that must not run together."""

import pytest
from cryptography.fernet import Fernet

from tests.cluster.nodes import id_of, wait_holding

pytestmark = pytest.mark.cluster


def refusal(yard, *args, **variables):
    result = yard.run(*args, check=False, **variables)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def test_it_refuses_other_keys_and_unknown_roles(new_cluster):
    yard = new_cluster()
    yard.start("--roles", "web")
    key = Fernet.generate_key().decode()
    assert "BOTYARD_ENCRYPTION_KEYS" in refusal(yard, "runbot", ENCRYPTION_KEYS=key)
    assert "same BOTYARD_SECRET_KEY" in refusal(yard, "runbot", SECRET_KEY="another")
    assert "no role 'cook'" in refusal(yard, "runbot", "--roles", "bots,cook")


def test_it_runs_alone_on_postgresql_without_redis(new_cluster, tmp_path):
    yard = new_cluster()
    del yard.env["BOTYARD_REDIS_URL"]
    door = yard.add_bot()
    first = yard.start()
    wait_holding(first, 1)
    held_under = id_of(first)
    key = (yard.home / "encryption.key").read_text().strip()
    assert "BOTYARD_REDIS_URL" in refusal(yard, "runbot", HOME=tmp_path, ENCRYPTION_KEYS=key)
    assert id_of(first) == held_under

    first.kill()
    yard.start()
    door.ask("/start", "Claude Agent")
