"""Whether Telegram and the model APIs accept what is stored, asked gently and for a set time."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from access import providers
from access.models import Credential
from bots.actions import tokens
from bots.models import Bot
from botyard.core.concurrency import Bucket
from botyard.core.errors import Refused
from botyard.core.text import count
from botyard.ops.doctor.findings import Findings, fail, ok, warn

AT_ONCE, PER_SECOND, SECONDS = 8, 100, 45
# Enough to show a pattern, such as a network that is down. Then the rest are left alone.
MOST_FAILURES = 20

Question = Callable[[], object]


def bot_tokens() -> Findings:
    bots = Bot.objects.exclude(mode=Bot.Mode.PAUSED).select_related("tenant")
    questions = {f"{bot.tenant}/{bot}": partial(tokens.describe, bot.token) for bot in bots}
    yield from _survey(questions, "bot token")


def model_keys() -> Findings:
    questions = {
        f"{each.tenant}/{each}": partial(providers.check_key, each)
        for each in Credential.objects.select_related("tenant")
    }
    yield from _survey(questions, "API key")


def _survey(questions: Mapping[str, Question], noun: str) -> Findings:
    passed, refusals = asyncio.run(_ask(questions))
    for name, refusal in sorted(refusals.items()):
        yield fail(f"{name}: {refusal}")
    if passed or not questions:
        yield ok(f"{count(passed, noun)} accepted." if passed else f"No {noun}s yet.")
    if left := len(questions) - passed - len(refusals):
        yield (warn if passed else fail)(
            f"{count(left, noun)} went unchecked, for failures or lack of time; "
            "check the network, and see `botyard status`."
        )


async def _ask(questions: Mapping[str, Question]) -> tuple[int, dict[str, str]]:
    waiting, pace = iter(questions.items()), Bucket(AT_ONCE, PER_SECOND)
    passed, refusals = 0, dict[str, str]()

    async def work() -> None:
        nonlocal passed
        for name, question in waiting:
            if len(refusals) >= MOST_FAILURES:
                return
            await pace.wait()
            try:
                await asyncio.to_thread(question)
                passed += 1
            except Refused as refusal:
                refusals[name] = str(refusal)

    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    return passed, refusals
