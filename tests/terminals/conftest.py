import pytest

from tests.terminals.clients import terminals


@pytest.fixture
def open_terminal(tmp_path):
    with terminals(tmp_path) as start:
        yield start
