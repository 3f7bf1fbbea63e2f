"""Changes to budgets and prices, and what the ledger does when other things change."""

from decimal import Decimal
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from access import audit
from access.audit import Actor
from access.models import Tenant
from access.signals import clock_changed
from botyard.core.errors import Refused
from sessions.ledger import tallies
from sessions.ledger.amounts import quantity
from sessions.models import Budget, Price, Turn, Usage
from sessions.signals import turn_ended

_SCOPE = ("tenant_id", "bot_id", "person_id", "unit", "per", "autonomous")


def _scope(budget: Budget) -> dict[str, object]:
    return {name: getattr(budget, name) for name in _SCOPE}


@transaction.atomic
def set_budget(actor: Actor, tenant: Tenant, amount: Decimal, **scope: Any) -> Budget:
    """Add the budget that `scope` (bot, person, unit, per, autonomous) names, or change it."""
    wanted = Budget(tenant=tenant, **scope)
    budget = Budget.objects.filter(**_scope(wanted)).first() or wanted
    budget.amount = amount
    return save_budget(actor, budget)


@transaction.atomic
def save_budget(actor: Actor, budget: Budget) -> Budget:
    budget.full_clean()
    if any(each and each.tenant_id != budget.tenant_id for each in (budget.bot, budget.person)):
        raise Refused(f"Choose a bot and a person of tenant {budget.tenant}.")
    before = Budget.objects.select_for_update().filter(pk=budget.pk).first()
    same_scope = before is not None and _scope(before) == _scope(budget)
    if before and before.by_operator and (not same_scope or budget.amount > before.amount):
        actor.require_operator("raise or redefine a budget that the operator set")
    budget.by_operator = actor.operator or bool(before and before.by_operator)
    # A new limit has a new 80% mark.
    unchanged = before and same_scope and before.amount == budget.amount
    budget.warned_for = before.warned_for if before and unchanged else None
    budget.save()
    limit = quantity(budget.amount, budget.unit)
    detail = f"{quantity(before.amount, before.unit)} to {limit}" if before else limit
    audit.record(
        actor, budget.tenant_id, "budget.changed" if before else "budget.added", budget, detail
    )
    return budget


@transaction.atomic
def remove_budget(actor: Actor, budget: Budget) -> None:
    current = Budget.objects.select_for_update().filter(pk=budget.pk).first()
    if current is None:
        return
    if current.by_operator:
        actor.require_operator("remove a budget that the operator set")
    limit = quantity(current.amount, current.unit)
    audit.record(actor, current.tenant_id, "budget.removed", current, limit)
    current.delete()


@transaction.atomic
def save_price(actor: Actor, price: Price) -> Price:
    actor.require_operator("set a price")
    action = "price.changed" if price.pk else "price.added"
    price.model = price.model.strip().lower()
    price.full_clean()
    price.save()
    rates = (
        f"Per million tokens: ${price.input} input, ${price.output} output, "
        f"${price.cache_read} cache read, ${price.cache_write} cache write"
    )
    audit.record(actor, None, action, price, rates)
    return price


@transaction.atomic
def remove_price(actor: Actor, price: Price) -> None:
    actor.require_operator("remove a price")
    audit.record(actor, None, "price.removed", price)
    price.delete()


@receiver(clock_changed)
def _on_clock_changed(actor: Actor, tenant: Tenant, **kwargs: object) -> None:
    # Hopping to wherever it is just past midnight would reset a budget every hour.
    if tenant.budgets.filter(by_operator=True).exists():
        actor.require_operator("change the time zone of a tenant whose budget the operator set")
    tallies.follow_clock(tenant)


@receiver(turn_ended)
def _on_turn_ended(turn: Turn, **kwargs: object) -> None:
    # An agent that wakes by itself is calling the model before we have heard of its turn.
    if turn.origin == Turn.Origin.AGENT:
        Usage.objects.filter(session=turn.session_id, turn=None).update(turn=turn)
