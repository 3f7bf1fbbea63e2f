"""Every page of the admin, through a real node that holds a large fleet's rows."""

import statistics
import time
from datetime import timedelta

import httpx
import psutil
from django.contrib import admin
from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

import botyard.urls  # noqa: F401 (fills the admin's registry)
from access.actions import signin
from access.admin.display import admin_url
from access.admin.menu import pages
from access.models import Tenant
from bots.models import Bot, Claim
from sessions.models import Session, Step, Turn, Workspace
from tests.admin.cast import sample_rows
from tests.bench import ledger, rig

TENANTS, SESSIONS_A_BOT, TURNS_A_SESSION, USAGE_ROWS = 20, 20, 10, 1_000_000
ANSWER = "The **total** was wrong because `discount` had no floor. " * 8


def main():
    with rig.install() as yard:
        ledger.fill(USAGE_ROWS, TENANTS)
        add_sessions()
        samples = sample_rows(Tenant.objects.first())
        counts = f"{Bot.objects.count()} bots, {Turn.objects.count():,} turns"
        print(f"{counts}, {USAGE_ROWS:,} usage rows; the operator's view, median of 5")
        Bot.objects.update(mode=Bot.Mode.PAUSED)  # They have no tokens to poll with.
        Turn.objects.update(state=Turn.State.DONE)
        node = yard.start()
        with httpx.Client(base_url=node.url, cookies=sign_in(), trust_env=False) as browser:
            for url in urls(samples):
                time_page(browser, url, psutil.Process(node.process.pid))


@transaction.atomic
def add_sessions():
    for bot in Bot.objects.all():
        workspace = Workspace.objects.create(tenant=bot.tenant, name=bot.name, shell="auto")
        Claim.objects.create(bot=bot, workspace=workspace)
        sessions = Session.objects.bulk_create(
            Session(tenant=bot.tenant, workspace=workspace, bot=bot, agent="claude", title="Fix")
            for _ in range(SESSIONS_A_BOT)
        )
        turns = Turn.objects.bulk_create(
            Turn(session=session, origin="chat", prompt="Fix the total", state="done")
            for session in sessions * TURNS_A_SESSION
        )
        Step.objects.bulk_create(Step(turn=turn, kind="text", text=ANSWER) for turn in turns)


def sign_in():
    client = Client()
    client.force_login(signin.account(None), "django.contrib.auth.backends.ModelBackend")
    return {name: cookie.value for name, cookie in client.cookies.items()}


def urls(samples):
    yield from (reverse(f"admin:{page.name}") for page in pages if page.menu)
    full_month = f"?month={timezone.now().replace(day=1) - timedelta(1):%Y-%m}"
    yield reverse("admin:usage") + full_month
    yield f"{reverse('admin:usage_statement')}{full_month}&tenant={samples[Tenant].pk}"
    yield f"{admin_url(Session)}?q=total"
    for model, model_admin in admin.site._registry.items():
        yield admin_url(model)
        yield admin_url(model.objects.order_by("pk").first())
        if model_admin.add_role:
            yield admin_url(model, "add")


def time_page(browser, url, process):
    status = browser.get(url).status_code
    times, used = [], sum(process.cpu_times()[:2])
    for _ in range(5):
        began = time.perf_counter()
        browser.get(url)
        times.append((time.perf_counter() - began) * 1000)
    cpu = (sum(process.cpu_times()[:2]) - used) * 1000 / len(times)
    timing = f"{statistics.median(times):.0f} ms, {cpu:.0f} ms of CPU"
    rig.report(url, timing if status == 200 else f"FAILED with HTTP {status}", "300 ms")
