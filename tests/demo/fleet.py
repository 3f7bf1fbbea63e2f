"""The demo's tenants and bots, with a month of made-up spending."""

import random
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from access.audit import COMMAND_LINE
from access.models import Tenant
from bots.actions import modes, setup, tokens
from bots.models import Bot
from sessions.ledger import reports, tallies
from sessions.ledger.actions import set_budget
from sessions.models import Usage
from tests.demo.scenes import FILES
from tests.doubles.anthropic import MODELS
from tests.doubles.telegram import Chat, FakeBot

TENANTS = {
    "bakery": ["shop", "orders"],
    "studio": ["website", "release", "archive"],
    "clinic": ["booking"],
}
ASKS_FIRST, PAUSED = "release", "archive"


@dataclass
class Seat:
    bot: Bot
    telegram: FakeBot
    chat: Chat
    root: Path

    def reset_files(self):
        self.root.mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            (self.root / name).write_text(text)


@transaction.atomic
def build(telegram):
    seats = {}
    for account, (tenant, names) in enumerate(TENANTS.items(), 1001):
        for name in names:
            fake = telegram.add_bot(username=f"demo_{name}_bot")
            identity = tokens.Identity(fake.token, fake.id, fake.username)
            keys, shell = {"anthropic": "demo-key"}, "ask" if name == ASKS_FIRST else "auto"
            bot = setup.set_up_bot(
                COMMAND_LINE, tenant, name, identity, keys, [account], shell=shell
            )
            person = f"Demo user {account - 1000}"
            bot.tenant.people.update(name=person)
            seats[name] = Seat(bot, fake, fake.user(id=account, name=person), bot.workspace.root)
            seats[name].reset_files()
    modes.set_mode(COMMAND_LINE, seats[PAUSED].bot, Bot.Mode.PAUSED)
    chance = random.Random(1)
    for tenant, fullness in zip(Tenant.objects.all(), (0.3, 0.55, 0.82), strict=True):
        Usage.objects.bulk_create(_month_of_calls(tenant, chance))
        tallies.recount(tenant)
        this_month = Usage.objects.filter(tenant=tenant, day__gte=timezone.now().replace(day=1))
        limit = round(float(reports.total(this_month).cost) / fullness) + 1
        set_budget(COMMAND_LINE, tenant, Decimal(limit), per="month")
    return seats


def _month_of_calls(tenant, chance):
    person, bots = tenant.people.get(), list(tenant.bots.all())
    for days_ago in range(35):
        at = timezone.now() - timedelta(days_ago)
        for _ in range(chance.randint(15, 40) if at.weekday() > 4 else chance.randint(50, 110)):
            bot = chance.choice(bots)
            yield Usage(
                tenant=tenant,
                bot=bot,
                bot_name=bot.name,
                person=person,
                person_name=str(person),
                model=chance.choice(MODELS),
                at=at,
                day=at.date(),
                input_tokens=chance.randint(500, 9000),
                output_tokens=chance.randint(100, 3000),
                cost=Decimal(chance.randint(10, 160)) / 1000,
            )
