"""Admission, recording and the spending pages, over a million usage rows.

python -m tests.bench.ledger [--rows N] [--tenants N] [--keep DIR]
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

BOTS = 500
MODELS = ["claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5"]


def fill(rows, tenant_count):
    """Every row falls in last month, which is the worst case for that month's pages."""
    from django.db import connection, transaction
    from django.utils import timezone

    from access.models import Person, Policy, Tenant
    from bots.models import Bot
    from sessions.ledger import tallies
    from sessions.models import Budget, Usage

    chance, now = random.Random(1), timezone.now()
    last_month = now.replace(day=1) - timedelta(1)
    moments = [last_month.replace(day=day) for day in range(1, last_month.day + 1)]
    with transaction.atomic():
        tenants = [Tenant.objects.create(name=f"tenant{n}") for n in range(tenant_count)]
        seats = []
        for n in range(BOTS):
            tenant = tenants[n % tenant_count]
            policy = Policy.objects.create(tenant=tenant)
            bot = Bot.objects.create(tenant=tenant, name=f"bot{n}", telegram_id=n, policy=policy)
            person = Person.objects.create(tenant=tenant, telegram_id=n + 1, name=f"Person {n}")
            Budget.objects.create(tenant=tenant, bot=bot, amount=chance.randrange(5, 60))
            seats.append((tenant.pk, bot.pk, bot.name, person.pk, str(person)))

        def row(n):
            at = moments[n * len(moments) // rows]
            seat = seats[int(chance.random() ** 2 * BOTS)]
            counts = [chance.randrange(most) for most in (3000, 900, 40000, 2000, 40_000_000)]
            what = chance.choice(MODELS), chance.random() < 0.1, at, at.date()
            return *seat, n // 100, n // 10, *what, *counts

        columns = ["tenant_id", *tallies.SUBJECTS[:-1], "session_id", "turn_id", "model"]
        columns += ["autonomous", "at", "day", *tallies.AMOUNTS]
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO {Usage._meta.db_table} ({', '.join(columns)}) "
                f"VALUES ({', '.join(['%s'] * len(columns))})",
                map(row, range(rows)),
            )
        for tenant in tenants:
            tallies.recount(tenant)


def report(name, work, times=7):
    wall, cpu = [], []
    for _ in range(times):
        started, used = time.perf_counter(), time.process_time()
        work()
        wall.append(time.perf_counter() - started)
        cpu.append(time.process_time() - used)
    wall, cpu = (statistics.median(each) * 1000 for each in (wall, cpu))
    print(f"{name:60} {wall:7.1f} ms {cpu:7.1f} ms of CPU")


def measure():
    from django.contrib.auth.models import User
    from django.test import Client
    from django.utils import timezone

    from bots.models import Bot
    from sessions.confinement.metering import Tokens
    from sessions.ledger import meter, prices
    from sessions.models import Budget

    prices.warm()
    bot = Bot.objects.order_by("pk").first()
    for name, bot_id in (("no budget", None), ("a monthly budget", bot.pk)):
        payer = meter.Payer(bot.tenant_id, bot_id, None, 1, 1, False, "anthropic")
        budgets = [each.budget for each in meter._check(payer)]

        def record(payer=payer, budgets=budgets):
            meter.Tab(payer, budgets, lambda field, pk: bot.name if pk else "")._store(
                MODELS[0], Tokens(10, 1)
            )

        report(f"admit, {name}", lambda payer=payer: meter._check(payer), 101)
        report(f"record, {name}", record, 101)

    client = Client(HTTP_HOST="localhost")
    operator, _ = User.objects.get_or_create(username="operator", is_superuser=True)
    client.force_login(operator, "django.contrib.auth.backends.ModelBackend")
    month = f"{timezone.now().replace(day=1) - timedelta(1):%Y-%m}"
    for path in [
        f"usage/?month={month}",
        "usage/",
        f"usage/statement/?month={month}&tenant={bot.tenant_id}",
        "agent_sessions/budget/",
        "agent_sessions/budget/add/",
        f"agent_sessions/budget/{Budget.objects.first().pk}/change/",
    ]:
        assert client.get(f"/admin/{path}").status_code == 200
        report(path, lambda path=path: client.get(f"/admin/{path}"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--tenants", type=int, default=20)
    parser.add_argument("--keep", metavar="DIR", help="a home to fill once and use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("BOTYARD_")]:
            del os.environ[name]
        os.environ["BOTYARD_HOME"] = options.keep or scratch
        os.environ["DJANGO_SETTINGS_MODULE"] = "botyard.settings"
        sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "platform"))
        import django
        from django.core.management import call_command

        django.setup()
        call_command("migrate", verbosity=0)
        from access.models import Tenant

        if not Tenant.objects.exists():
            fill(options.rows, options.tenants)
        measure()


if __name__ == "__main__":
    main()
