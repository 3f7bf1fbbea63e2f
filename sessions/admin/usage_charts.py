"""What the templates in botyard/usage/ draw. A dashboard can include them too."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from django.db.models import prefetch_related_objects

from access.models import Tenant
from botyard.core.text import count
from sessions.ledger.amounts import dollars
from sessions.ledger.reports import Share, Totals
from sessions.ledger.standings import Standing, standings
from sessions.models import Budget


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    totals: Totals
    percent: int | None = None
    """Of the dearest line's cost."""

    @property
    def cost(self) -> str:
        return dollars(self.totals.cost)

    @property
    def tokens(self) -> str:
        return f"{self.totals.tokens:,}"

    @property
    def counts(self) -> list[str]:
        *counts, _ = self.totals.values()
        return [f"{number:,}" for number in counts]


def lines(shares: Sequence[Share], nameless: str, most: int, *, mixed: bool = False) -> list[Line]:
    """The dearest shares, and the rest as one. `mixed` puts the tenant before each name."""
    shown = [
        Line(
            (f"{share.tenant}/" if mixed else "") + (share.name or nameless),
            share.totals,
            round(100 * share.totals.cost / (shares[0].totals.cost or 1)),
        )
        for share in shares[:most]
    ]
    if rest := shares[most:]:
        shown.append(Line(count(len(rest), "other"), Totals.of(share.totals for share in rest)))
    return shown


def fullest(tenants: Sequence[Tenant], most: int) -> list[Standing]:
    """The `most` fullest budgets, and any further ones that are spent."""
    budgets = Budget.objects.filter(tenant__in=tenants).prefetch_related("tenant")
    ranked = sorted(standings(budgets), key=lambda each: -each.percent)
    shown = [each for n, each in enumerate(ranked) if n < most or each.spent]
    prefetch_related_objects([each.budget for each in shown], "bot", "person")
    return shown


def by_day(days: dict[date, Totals]) -> str:
    """The `data` of Unfold's bar chart."""
    bars = {
        "label": "US dollars",
        "data": [round(float(totals.cost), 4) for totals in days.values()],
        "backgroundColor": "var(--color-primary-500)",
        "maxBarThickness": 18,
        "borderRadius": 3,
        "displayYAxis": True,
        "maxTicksXLimit": 11,
    }
    return json.dumps({"labels": [f"{day.day} {day:%b}" for day in days], "datasets": [bars]})
