from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from itertools import count

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from access.audit import COMMAND_LINE
from access.models import Person, Policy, Tenant
from bots.models import Bot
from sessions.confinement.metering import CallRefused, Tokens
from sessions.ledger.actions import set_budget
from sessions.ledger.meter import Payer, SessionMeter
from sessions.models import Price, Session, Turn, Workspace
from sessions.signals import session_noticed

_ids = count(1000)


@dataclass
class Books:
    """A tenant with two bots and two people. Its model costs a cent for each output token."""

    tenant: Tenant
    bots: list[Bot]
    people: list[Person]
    payer: Payer
    notices: list[str] = field(default_factory=list)

    def admit(self, **payer):
        return async_to_sync(SessionMeter(lambda: replace(self.payer, **payer)).admit)()

    def spend(self, cents, model="penny", **payer):
        async_to_sync(self.admit(**payer).record)(model, Tokens(output=cents))

    def refusal(self, **payer):
        try:
            self.admit(**payer)
        except CallRefused as refusal:
            return str(refusal)
        return ""

    def limit(self, amount, actor=COMMAND_LINE, per="day", **scope):
        return set_budget(actor, self.tenant, Decimal(amount), per=per, **scope)


def open_books(name):
    tenant = Tenant.objects.create(name=name)
    bots = [
        Bot.objects.create(
            tenant=tenant,
            name=bot,
            telegram_id=next(_ids),
            policy=Policy.objects.create(tenant=tenant),
        )
        for bot in ("shop", "desk")
    ]
    people = [
        Person.objects.create(tenant=tenant, telegram_id=number, name=person)
        for number, person in enumerate(("Owner", "Guest"), 1)
    ]
    for bot in bots:
        bot.policy.allowlist.create(person=people[0], role="owner")
    workspace = Workspace.objects.create(tenant=tenant, name="shop")
    session = Session.objects.create(tenant=tenant, workspace=workspace, bot=bots[0], address="1")
    turn = Turn.objects.create(session=session, origin="chat", state="done")
    Price.objects.get_or_create(model="penny", input=0, output=10_000, cache_read=0, cache_write=0)
    payer = Payer(tenant.pk, bots[0].pk, people[0].pk, session.pk, turn.pk, False, "anthropic")
    return Books(tenant, bots, people, payer)


@pytest.fixture
def books(transactional_db):
    books = open_books("acme")

    def note(text, **kwargs):
        books.notices.append(text)

    session_noticed.connect(note)
    yield books
    session_noticed.disconnect(note)


@pytest.fixture
def clock(monkeypatch):
    def set_to(moment):
        monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(f"{moment}Z"))

    set_to("2027-03-15T12:00")
    return set_to
