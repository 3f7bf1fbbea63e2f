import pytest

import botyard.urls  # noqa: F401 (fills the admin's registry)
from access.audit import COMMAND_LINE
from bots.actions import setup, tokens
from tests.admin.conftest import as_user, cast  # noqa: F401
from tests.harness import GUEST, OWNER


@pytest.fixture
def bot(db):
    """A connected bot with an owner and a guest, and no node."""
    identity = tokens.unchecked("123456:dummy")
    return setup.set_up_bot(
        COMMAND_LINE, "home", "home", identity, {}, [OWNER, GUEST], confinement="host"
    )
