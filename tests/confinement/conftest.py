import os

import pytest

from sessions.confinement.gateway import Gateway
from sessions.confinement.host import HostLauncher
from sessions.confinement.sandbox import SandboxLauncher
from tests.confinement.helpers import need_sandbox, place_in


@pytest.fixture
def place(tmp_path):
    return place_in(tmp_path)


@pytest.fixture
def sandboxed(place):
    need_sandbox()

    def make(place=place, **options):
        return SandboxLauncher(place, **{"gateway": None, "egress": None, **options})

    return make


@pytest.fixture(params=["host", "sandbox"])
def launcher(request, place, monkeypatch):
    monkeypatch.setenv("HOME", str(place.home))
    env = {"OWN": "it's $mine\nreally"}
    if request.param == "host":
        return HostLauncher(place, env)
    return request.getfixturevalue("sandboxed")(env=env)


@pytest.fixture
def label():
    """An argument for `sleep` that tells this test's processes from all others."""
    return f"120.{int.from_bytes(os.urandom(4))}"


@pytest.fixture
async def gateway():
    gateway = Gateway()
    await gateway.start()
    yield gateway
    await gateway.stop()
