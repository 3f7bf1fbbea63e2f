import asyncio
import threading

from tests.doubles.anthropic import FakeAnthropic
from tests.doubles.openai import FakeOpenAI
from tests.doubles.telegram import FakeTelegram


class Doubles:
    """Telegram and both model APIs, on a loop of their own."""

    def __init__(self):
        self.telegram, self.anthropic, self.openai = FakeTelegram(), FakeAnthropic(), FakeOpenAI()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        for double in (self.telegram, self.anthropic, self.openai):
            self.run(double.start())
        return self

    def __exit__(self, *exc_info):
        for double in (self.telegram, self.anthropic, self.openai):
            self.run(double.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
