from decimal import Decimal

import pytest

from access.actions.tenants import save_tenant
from access.audit import COMMAND_LINE, Actor
from access.models import AuditEntry, Tenant
from botyard.core.errors import Refused
from sessions.ledger.actions import remove_budget, save_budget, save_price
from sessions.models import Budget, Price
from tests.ledger.conftest import open_books

pytestmark = pytest.mark.django_db
MEMBER = Actor("member")


def test_it_lets_a_member_only_lower_a_budget_that_the_operator_set():
    books = open_books("acme")
    books.limit(10)
    for change in ({"amount": Decimal(11)}, {"per": "month"}, {"bot": books.bots[0]}):
        budget = Budget.objects.get()
        for name, value in {**change, "by_operator": False}.items():
            setattr(budget, name, value)
        with pytest.raises(Refused, match="Only the operator"):
            save_budget(MEMBER, budget)
    lowered = books.limit(5, MEMBER)
    with pytest.raises(Refused, match="Only the operator"):
        remove_budget(MEMBER, lowered)

    books.tenant.time_zone = "Asia/Tokyo"
    with pytest.raises(Refused, match="change the time zone"):
        save_tenant(MEMBER, books.tenant)
    assert Tenant.objects.get().time_zone == "UTC"

    remove_budget(COMMAND_LINE, lowered)
    assert list(AuditEntry.objects.order_by("pk").values_list("actor", "action", "detail")) == [
        ("the command line", "budget.added", "$10.00"),
        ("member", "budget.changed", "$10.00 to $5.00"),
        ("the command line", "budget.removed", "$5.00"),
    ]


def test_it_lets_a_member_run_their_own_budgets_but_not_prices_or_another_tenants_bot():
    books, other = open_books("acme"), open_books("other")
    books.limit(1, MEMBER)
    remove_budget(MEMBER, books.limit(2, MEMBER))
    with pytest.raises(Refused, match="of tenant acme"):
        books.limit(0, MEMBER, bot=other.bots[0])
    with pytest.raises(Refused, match="Only the operator"):
        save_price(MEMBER, Price.objects.get())
    assert not Budget.objects.exists()
