import pytest

from bots.telegram.client import Client
from tests.doubles.telegram import FakeTelegram


@pytest.fixture(scope="package")
def telegram():
    with FakeTelegram() as fake:
        yield fake


@pytest.fixture
def bot(telegram):
    return telegram.add_bot()


@pytest.fixture
async def client(telegram, bot):
    client = Client(bot.token, telegram.url)
    yield client
    await client.close()
