from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import capfirst

from access import roles
from access.admin.base import TenantAdmin
from access.admin.forms import RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of, scope_of
from access.audit import Actor
from sessions.ledger import actions, prices
from sessions.ledger.amounts import dollars, exact
from sessions.ledger.standings import DEFAULT_ALLOWANCE, Standing, standing, standings
from sessions.models import Budget, Price

_COLUMNS = ["kind", "used", "resets"]


def _standing(budget: Budget) -> Standing:
    if "standing" not in vars(budget):
        vars(budget)["standing"] = standing(budget)
    found: Standing = vars(budget)["standing"]
    return found


@admin.register(Budget)
class BudgetAdmin(TenantAdmin):
    menu = Menu("Spending", "savings", order=20)
    empty_text = (
        "A budget stops model calls once its limit is used. Without an allowance, each bot's "
        f"autonomous turns stop at {dollars(DEFAULT_ALLOWANCE)} a day."
    )
    list_display = ["subject", *_COLUMNS, "set_by"]
    list_filter = ["per", "autonomous"]
    list_select_related = ["tenant", "bot", "person"]
    search_fields = ["tenant__name", "bot__name", "person__name"]
    fixed_fields = ["bot", "person"]
    readonly_fields = ["used", "resets", "set_by"]
    fieldsets = [
        ("Limit", {"fields": ["amount", "unit", "per", "used", "resets", "set_by"]}),
        ("Whose calls", {"fields": ["tenant", "bot", "person", "autonomous"]}),
    ]
    panels = [
        Panel(on="bots.Bot", path="bot", columns=["scope", "used", "resets"]),
        Panel(on="access.Tenant", path="tenant", columns=_COLUMNS, only=Q(bot=None, person=None)),
    ]

    def save(self, actor: Actor, row: Budget, form: RowForm) -> None:
        actions.save_budget(actor, row)

    @operation("Remove", icon="delete", danger=True, text="The {} will no longer stop anything.")
    def remove(self, request: HttpRequest, budget: Budget) -> str:
        actions.remove_budget(actor_of(request), budget)
        return f"Removed the {budget}."

    def load_columns(self, rows: Sequence[Budget]) -> None:
        for each in standings(rows):
            vars(each.budget)["standing"] = each

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """Coming from a bot's page, the tenant is that bot's."""
        initial: dict[str, Any] = super().get_changeform_initial_data(request)
        if (pk := initial.get("bot", "")).isdecimal():
            bots = scope_of(request).limit(apps.get_model("bots.Bot").objects.all())
            initial["tenant"] = bots.filter(pk=pk).values_list("tenant", flat=True).first()
        return initial

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        if obj:
            obj.amount = Decimal(exact(obj.amount))  # 5, and not 5.000000.
        return super().get_form(request, obj, **kwargs)

    @admin.display(description="for")
    def subject(self, budget: Budget) -> str:
        return capfirst(budget.subject)

    @admin.display(description="budget")
    def kind(self, budget: Budget) -> str:
        return capfirst(budget.kind)

    @admin.display(description="budget")
    def scope(self, budget: Budget) -> str:
        return self.kind(budget) + (f" for {budget.person}" if budget.person else "")

    def used(self, budget: Budget) -> str:
        return render_to_string("botyard/usage/standing.html", {"standing": _standing(budget)})

    def resets(self, budget: Budget) -> str:
        return _standing(budget).resets

    def set_by(self, budget: Budget) -> str:
        return "The operator" if budget.by_operator else "A member"


@admin.register(Price)
class PriceAdmin(TenantAdmin):
    tenant_path = ""
    view_role = add_role = change_role = roles.OPERATOR
    menu = Menu("Spending", "sell", order=30)
    empty_text = (
        "Calls are charged at the published prices. Add one for a rate of your own, or for a "
        f"model that is too new to be listed: that costs {dollars(prices.UNKNOWN.input)} in and "
        f"{dollars(prices.UNKNOWN.output)} out per million tokens."
    )
    list_display = ["model", "input", "output", "cache_read", "cache_write"]
    search_fields = ["model"]

    def save(self, actor: Actor, row: Price, form: RowForm) -> None:
        actions.save_price(actor, row)

    @operation(
        "Remove",
        icon="delete",
        role=roles.OPERATOR,
        danger=True,
        text="From now on, {} is charged at its published price. Past calls keep their cost.",
    )
    def remove(self, request: HttpRequest, price: Price) -> str:
        actions.remove_price(actor_of(request), price)
        return f"Removed the price of {price}."
