import shutil
from contextlib import ExitStack

import pytest

from access.audit import COMMAND_LINE
from bots.actions import bots
from bots.models import Bot
from sessions.agents import registry
from sessions.confinement import sandbox
from tests.harness.doubles import Doubles
from tests.harness.services import POSTGRES_URL
from tests.harness.yard import Yard


@pytest.fixture(scope="session")
def doubles():
    with Doubles() as running:
        yield running


@pytest.fixture(scope="session")
def make_yard(doubles, tmp_path_factory):
    """Installs are embedded, or on PostgreSQL and Redis when TEST_POSTGRES_URL is set."""

    def make(**options):
        options.setdefault("postgres_url", POSTGRES_URL)
        if options["postgres_url"] == POSTGRES_URL:
            options.setdefault("template", template)
        return Yard(tmp_path_factory.mktemp("yard"), doubles, **options)

    template = Yard(tmp_path_factory.mktemp("template"), doubles, postgres_url=POSTGRES_URL)
    yield make
    template.close()


@pytest.fixture(scope="session")
def shared_yard(make_yard):
    yard = make_yard()
    yard.start()
    yield yard
    yard.close()


@pytest.fixture
def yard(shared_yard, django_db_blocker):
    seen = len(shared_yard.node.output)
    with django_db_blocker.unblock(), shared_yard.attached():
        yield shared_yard
        doors, shared_yard.doors = shared_yard.doors, []
        for bot in Bot.objects.all():
            bots.remove_bot(COMMAND_LINE, bot)
    _check(doors, shared_yard.node.output[seen:])


@pytest.fixture
def new_yard(make_yard, django_db_blocker):
    """Makes an install that is not yet running. Keywords are BOTYARD_ variables."""
    yards = []

    def make(**options):
        yards.append(yard := make_yard(**options))
        stack.callback(yard.close)
        return stack.enter_context(yard.attached())

    with django_db_blocker.unblock(), ExitStack() as stack:
        yield make
    for yard in yards:
        _check(yard.doors, "".join(node.output for node in yard.nodes))


@pytest.fixture
def door(yard):
    return yard.add_bot()


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    """Runs a test once with each agent."""
    if problem := registry.missing(request.param):
        pytest.skip(problem)
    return request.param


@pytest.fixture
def needs_git():
    if not shutil.which("git"):
        pytest.skip("needs git, for snapshots")


@pytest.fixture
def needs_sandbox():
    if reason := sandbox.probe():
        pytest.skip(reason)


def _check(doors, output):
    """What must hold after every test."""
    print(output)
    assert "Traceback" not in output
    for door in doors:
        assert not door.telegram.violations
        assert door.telegram.token not in output
        assert door.key not in output
