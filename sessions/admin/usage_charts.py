"""What the templates in botyard/usage/ draw. A dashboard can include them too."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from botyard.core.text import count
from sessions.ledger.amounts import dollars
from sessions.ledger.reports import Share, Totals


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    totals: Totals
    percent: int = 0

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
    whole = sum(share.totals.cost for share in shares)
    named = [
        ((f"{share.tenant}/" if mixed else "") + (share.name or nameless), share.totals)
        for share in shares[:most]
    ]
    if rest := shares[most:]:
        named.append((count(len(rest), "other"), Totals.of(share.totals for share in rest)))
    return [
        Line(name, totals, round(100 * totals.cost / whole) if whole else 0)
        for name, totals in named
    ]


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
