"""How much of each budget is used, and what to tell people about it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

from django.db.models import Q, QuerySet

from botyard.core.prepared import Prepared
from sessions.ledger import periods, tallies
from sessions.ledger.amounts import quantity
from sessions.models import Budget

DEFAULT_ALLOWANCE = Decimal(5)
"""Dollars a day for each bot's autonomous turns, where no allowance has been set."""
WARN_AT = Decimal("0.8")


@dataclass(frozen=True, slots=True)
class Standing:
    budget: Budget
    used: Decimal
    """In the budget's unit."""
    since: date

    @property
    def spent(self) -> bool:
        return self.used >= self.budget.amount

    @property
    def near(self) -> bool:
        return self.used >= self.budget.amount * WARN_AT

    @property
    def percent(self) -> int:
        return 100 if self.spent else int(self.used * 100 / self.budget.amount)

    @property
    def resets_at(self) -> datetime:
        _, last = periods.period(self.budget.per, self.since)
        return periods.midnight(self.budget.tenant, last + timedelta(1))

    @property
    def resets(self) -> str:
        at = self.resets_at
        return f"{at.day} {at:%B} at {at:%H:%M} ({self.budget.tenant.time_zone})"

    @property
    def limit(self) -> str:
        return quantity(self.budget.amount, self.budget.unit)

    @property
    def progress(self) -> str:
        return f"{quantity(self.used, self.budget.unit)} of {self.limit}"

    def warning(self, *, to_guest: bool = False) -> str:
        return (
            f"The {self.budget} is {self.percent}% used{self._figures(to_guest)}. "
            f"Model calls stop at the limit, until it resets on {self.resets}."
        )

    def refusal(self, *, to_guest: bool = False) -> str:
        budget = self.budget
        who = "whoever runs this service" if budget.by_operator else "an admin"
        if not budget.amount:
            return f"The {budget} is {self.limit}, which stops every call. Ask {who} to raise it."
        remedy = "raise it" if budget.pk else "set a larger one than this default"
        return (
            f"The {budget} is spent{self._figures(to_guest)}. It resets on {self.resets}. "
            f"To go on sooner, ask {who} to {remedy}, then send the message again."
        )

    def _figures(self, to_guest: bool) -> str:
        """A guest sees only their own spending."""
        return "" if to_guest and not self.budget.person_id else f": {self.progress}"


@Prepared
def _budgets(tenant_id: int, bot_id: int | None, person_id: int | None) -> QuerySet[Budget]:
    return Budget.objects.filter(
        Q(bot=None) | Q(bot=bot_id), Q(person=None) | Q(person=person_id), tenant=tenant_id
    )


def covering(
    tenant_id: int, bot_id: int | None, person_id: int | None, *, autonomous: bool
) -> list[Budget]:
    """The budgets that a call counts against. The default allowance is an unsaved one."""
    rows = _budgets(tenant_id, bot_id, person_id)
    budgets = [budget for budget in rows if autonomous or not budget.autonomous]
    if autonomous and not any(budget.autonomous for budget in budgets):
        default = Budget(tenant_id=tenant_id, bot_id=bot_id, per=Budget.Period.DAY)
        default.amount, default.autonomous = DEFAULT_ALLOWANCE, True
        budgets.append(default)
    return budgets


def standing(budget: Budget) -> Standing:
    return standings([budget])[0]


def standings(budgets: Iterable[Budget]) -> list[Standing]:
    """One query for each day on which a period began, however many budgets there are.

    Fetch the budgets with `select_related("tenant", "bot", "person")`.
    """
    starts = [(each, periods.period(each.per, periods.today(each.tenant))[0]) for each in budgets]
    sums = {
        since: _sums([budget for budget, start in starts if start == since], since)
        for since in {since for _, since in starts}
    }
    return [Standing(budget, sums[since][_line(budget)], since) for budget, since in starts]


Line = tuple[int, str, str, bool, str]


def _line(budget: Budget) -> Line:
    facet, key = tallies.account(budget.bot_id, budget.person_id)
    return budget.tenant_id, facet, key, budget.autonomous, budget.unit


def _sums(budgets: list[Budget], since: date) -> dict[Line, Decimal]:
    tenants, facets, keys, _, _ = map(set, zip(*map(_line, budgets), strict=True))
    sums: dict[Line, Decimal] = defaultdict(Decimal)
    for tenant, facet, key, autonomous, usd, tokens in tallies.spent(since, tenants, facets, keys):
        # Autonomous turns count against the ordinary budgets too.
        for allowance in {False, autonomous}:
            sums[tenant, facet, key, allowance, Budget.Unit.USD] += usd
            sums[tenant, facet, key, allowance, Budget.Unit.TOKENS] += tokens
    return sums
