import shutil

import pytest
from django.db import connections
from django.test import Client

import botyard.urls  # noqa: F401 (fills the admin's registry)
from tests.admin.cast import assemble


@pytest.fixture
def cast(db):
    return assemble()


@pytest.fixture
def as_user():
    def sign_in(user):
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def page(monkeypatch):
    """A Chromium tab. The test fails if a page logs an error, or asks another site for a file."""
    sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    faults, database = [], connections["default"]
    with sync_api.sync_playwright() as playwright:
        # Playwright keeps a loop running in this thread, which Django takes for async code.
        monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        connections["default"] = database
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        # The Content-Security-Policy turns a request to another site into a console error.
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.on("pageerror", faults.append)
        yield tab
    assert not faults
