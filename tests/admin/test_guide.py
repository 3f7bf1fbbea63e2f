"""The first run's side roads. test_browser.py takes the main one."""

import pytest
from django.contrib.auth.models import User

from access.models import Credential
from sessions.agents import registry
from sessions.confinement import sandbox
from sessions.models import Workspace
from tests.admin.pages import errors

GUIDE = "/admin/start/"


@pytest.fixture
def newcomer(db, as_user, doubles, settings):
    """An operator who has just added their first bot."""
    settings.TELEGRAM_URL = doubles.telegram.url
    settings.MODEL_URLS = {name: getattr(doubles, name).url for name in settings.MODEL_URLS}
    client = as_user(User.objects.create_superuser("operator"))
    client.post(GUIDE, {"token": doubles.telegram.add_bot().token})
    return client


def test_it_takes_no_key_whose_agent_is_not_installed(newcomer, monkeypatch):
    monkeypatch.setitem(registry.REQUIREMENTS, "codex", ("no_such_package", "Install it."))
    refused = newcomer.post(GUIDE, {"provider": "openai", "key": "a-dummy-key"})
    assert errors(refused) == "Codex is not installed. Install it."
    assert not Credential.objects.exists()


def test_it_goes_from_the_machines_login_to_a_key_and_a_sandbox(newcomer):
    newcomer.post(f"{GUIDE}?own-login")
    assert Workspace.objects.get().own_login
    newcomer.post(f"{GUIDE}?key", {"provider": "anthropic", "key": "a-dummy-key"})
    workspace = Workspace.objects.get()
    assert not workspace.own_login and workspace.sandboxed == (not sandbox.probe())
    assert newcomer.get(GUIDE).context["step"] == "Pair"
