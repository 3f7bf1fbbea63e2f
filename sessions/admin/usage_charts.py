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
