import asyncio
import math

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bots.models import Bot
from bots.runtime import poller, receiver
from bots.telegram import errors
from botyard import health
from botyard.core import concurrency, leases, vitals
from botyard.core.concurrency import Tasks, supervise
from tests.harness import wait_until


@pytest.fixture
def holding(monkeypatch):
    monkeypatch.setattr(leases.holder, "until", math.inf)


async def status_becomes(code, rf):
    async with asyncio.timeout(20):
        while (response := await health.healthz(rf.get("/healthz"))).status_code != code:
            await asyncio.sleep(0.01)
    return response.content


async def test_it_is_unhealthy_while_a_sweep_hangs(holding, monkeypatch, rf):
    monkeypatch.setattr(concurrency, "STALLED_SECONDS", 0.1)
    free, tasks = asyncio.Event(), Tasks()
    tasks.spawn(supervise(free.wait, every=0.01))

    assert await status_becomes(503, rf) == b'{"ok": false}'
    free.set()
    await status_becomes(200, rf)
    await tasks.close()


async def test_it_is_unhealthy_only_once_telegram_answers_no_bot(holding, monkeypatch, rf):
    monkeypatch.setattr(receiver, "SILENT_SECONDS", 0.1)
    replies, tasks = asyncio.Queue(), Tasks()

    class Line:
        async def poll(self, *args):
            raise await replies.get()

    for _ in range(2):
        tasks.spawn(poller.Poller(Bot(username="bot"), Line(), set()).run())

    await status_becomes(503, rf)
    replies.put_nowait(errors.FloodWait(60))
    await status_becomes(200, rf)
    await tasks.close()
    assert not vitals.stalled()


def test_it_stays_healthy_with_a_revoked_token_and_reports_it_in_its_metrics(new_yard):
    yard = new_yard(METRICS_TOKEN="scrape-me", LOG_FORMAT="json")
    yard.add_bot()
    revoked = yard.add_bot()
    revoked.telegram.revoke()
    yard.start()
    wait_until(lambda: Bot.objects.get(pk=revoked.bot.pk).problem, "the refusal")

    with httpx.Client(base_url=yard.node.url, trust_env=False) as web:
        assert web.get("/healthz").json() == {"ok": True}
        for offered in ({}, {"Authorization": "Bearer wrong"}):
            assert web.get("/metrics", headers=offered).status_code == 401
        text = web.get("/metrics", headers={"Authorization": "Bearer scrape-me"}).text

    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["botyard_bots", "failing"] == samples["botyard_bots", "running"] == 1
    assert samples["botyard_rounds_total", "polls"] >= 1
    assert ("botyard_loop_lag_seconds",) in samples
    assert revoked.bot.name not in text
    log = yard.home / "logs/botyard.log"
    wait_until(lambda: '"message": "Bot ' in log.read_text(), "the log entry")


def test_it_has_no_metrics_without_a_token(client, db):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
