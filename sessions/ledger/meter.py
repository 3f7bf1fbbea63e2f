"""The gateway's bookkeeper: it admits a session's model calls and records what they used."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access import audit
from access.models import Allowed, Tenant
from botyard.core.db import db, db_patiently
from botyard.core.prepared import Insert, Prepared
from botyard.core.text import storable
from sessions.confinement.metering import CallRefused, Tokens
from sessions.ledger import prices, tallies
from sessions.ledger.standings import Standing, covering, standings
from sessions.models import Budget, Session, Usage
from sessions.signals import session_noticed

# What is spent or set within this of a call counts it as already in flight.
LOOK_AHEAD_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Payer:
    tenant_id: int
    bot_id: int | None
    person_id: int | None
    session_id: int
    turn_id: int | None
    autonomous: bool
    provider: str


class SessionMeter:
    def __init__(self, payer: Callable[[], Payer]) -> None:
        self.refusal = ""
        """Why the latest call was refused, if it was. Whoever reports it clears it."""
        self._payer = payer
        self._names: dict[tuple[str, int | None], str] = {}
        self._audited: Payer | None = None
        self._ahead: tuple[Payer, list[Budget], float] | None = None
        self._calls = 0

    async def look_ahead(self) -> None:
        """Check the budgets while the agent makes a call ready, for that one call."""
        payer, asked_at, calls = self._payer(), time.monotonic(), self._calls
        current = await db_patiently(_check, payer)
        if calls == self._calls and not any(each.near for each in current):
            self._ahead = payer, [each.budget for each in current], asked_at + LOOK_AHEAD_SECONDS

    async def admit(self) -> "Tab":
        payer, ahead, self._ahead = self._payer(), self._ahead, None
        self._calls += 1
        if ahead and ahead[0] == payer and time.monotonic() < ahead[2]:
            return Tab(payer, ahead[1], self._name)
        current = await db_patiently(_check, payer)
        if spent := [each for each in current if each.spent]:
            longest = max(spent, key=lambda each: (not each.budget.amount, each.resets_at))
            self.refusal = refusal = await db_patiently(self._refuse, payer, longest)
            raise CallRefused(refusal)
        self.refusal = ""
        return Tab(payer, [each.budget for each in current], self._name)

    def _refuse(self, payer: Payer, spent: Standing) -> str:
        # Once a turn, or a loop in the agent's shell could flood the trail.
        if payer != self._audited:
            detail = f"Session {payer.session_id}: {spent.progress}"
            audit.record(audit.BOTYARD, payer.tenant_id, "budget.refused", spent.budget, detail)
            self._audited = payer
        return spent.refusal(to_guest=_is_guest(payer))

    def _name(self, field: str, pk: int | None) -> str:
        if pk and (field, pk) not in self._names:
            rows = Usage._meta.get_field(field).related_model._default_manager  # type: ignore[union-attr]
            self._names[field, pk] = str(rows.filter(pk=pk).first() or "")
        return self._names.get((field, pk), "")


def _is_guest(payer: Payer) -> bool:
    owners = Allowed.objects.filter(policy__bot=payer.bot_id, role=Allowed.Role.OWNER)
    return bool(payer.person_id) and not owners.filter(person=payer.person_id).exists()


def _check(payer: Payer) -> list[Standing]:
    """How each of the payer's budgets stands."""
    budgets = covering(payer.tenant_id, payer.bot_id, payer.person_id, autonomous=payer.autonomous)
    if not budgets:
        return []
    if (tenant := _tenant.first(payer.tenant_id)) is None:
        raise CallRefused("This tenant has been deleted.")
    return _standings(tenant, budgets)


def _standings(tenant: Tenant, budgets: list[Budget]) -> list[Standing]:
    for budget in budgets:
        budget.tenant = tenant
    return standings(budgets)


@Prepared
def _tenant(tenant_id: int) -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk=tenant_id)


@Prepared
def _locked_tenant(tenant_id: int) -> QuerySet[Tenant]:
    return Tenant.objects.select_for_update(no_key=True).filter(pk=tenant_id)


@Prepared
def _usage(usage_id: int) -> QuerySet[Usage]:
    return Usage.objects.filter(pk=usage_id)


_insert = Insert(Usage)


class Tab:
    """One call. It belongs to whoever was paying, and to the day, at its admission."""

    def __init__(
        self, payer: Payer, budgets: list[Budget], name: Callable[[str, int | None], str]
    ) -> None:
        self._payer = payer
        self._budgets = budgets
        self._name = name
        self._at: datetime = timezone.now()
        self._row_id: int | None = None

    async def record(self, model: str, tokens: Tokens) -> None:
        if not prices.warm.cache_info().currsize:
            await asyncio.to_thread(prices.warm)
        await db(self._store, storable(model[:100]), tokens)

    @transaction.atomic
    def _store(self, model: str, tokens: Tokens) -> None:
        # The lock puts a tenant's calls in one order, on any number of nodes.
        if (tenant := _locked_tenant.first(self._payer.tenant_id)) is None:
            return
        usage = self._row(tenant, model, tokens)
        # Read back and not remembered: a commit that seemed to fail may have gone through.
        earlier = _usage.first(self._row_id) if self._row_id else None
        if earlier and earlier.at != self._at:
            earlier = None
        if earlier:
            usage.pk, usage.turn_id = earlier.pk, earlier.turn_id
            usage.save()
        else:
            _insert(usage)
        self._row_id = usage.pk
        tallies.add([(earlier, -1), (usage, 1)] if earlier else [(usage, 1)])
        added = usage.cost - (earlier.cost if earlier else 0)
        for standing in _standings(tenant, self._budgets):
            if standing.near and _first_to_warn(standing, added):
                self._warn(standing)

    def _row(self, tenant: Tenant, model: str, tokens: Tokens) -> Usage:
        payer = self._payer
        return Usage(
            tenant=tenant,
            bot_id=payer.bot_id,
            bot_name=self._name("bot", payer.bot_id),
            person_id=payer.person_id,
            person_name=self._name("person", payer.person_id),
            session_id=payer.session_id,
            turn_id=payer.turn_id,
            autonomous=payer.autonomous,
            at=self._at,
            day=timezone.localdate(self._at, tenant.zone),
            model=model,
            input_tokens=tokens.total("input"),
            output_tokens=tokens.total("output"),
            cache_read_tokens=tokens.total("cache_read"),
            cache_write_tokens=tokens.total("cache_write"),
            cost=prices.cost_of(payer.provider, model, tokens),
        )

    def _warn(self, standing: Standing) -> None:
        budget = standing.budget
        audit.record(audit.BOTYARD, budget.tenant_id, "budget.warned", budget, standing.progress)
        if session := Session.objects.filter(pk=self._payer.session_id).first():
            # Robust, because a fault in telling people must not undo the record of the call.
            text = standing.warning(to_guest=_is_guest(self._payer))
            session_noticed.send_robust(Session, session=session, text=text)


def _first_to_warn(standing: Standing, added: Decimal) -> bool:
    budget = standing.budget
    # The default allowance has no row: the call that crosses its mark warns.
    if budget.pk is None:
        return not Standing(budget, standing.used - added, standing.since).near
    if budget.warned_for == standing.since:
        return False
    unchanged = Budget.objects.filter(pk=budget.pk, amount=budget.amount)
    return bool(unchanged.exclude(warned_for=standing.since).update(warned_for=standing.since))
