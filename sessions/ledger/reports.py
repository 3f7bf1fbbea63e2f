"""Sums for pages, commands and the chat."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from django.db.models import Count, Max, QuerySet, Sum

from access.models import Tenant
from sessions.ledger import periods
from sessions.ledger.tallies import AMOUNTS, Facet, account
from sessions.models import Tally, Usage

Tenants = QuerySet[Tenant] | Iterable[Tenant]


@dataclass(frozen=True, slots=True)
class Totals:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: Decimal = Decimal(0)

    @classmethod
    def of(cls, parts: Iterable["Totals"]) -> "Totals":
        sums: list[Any] = list(map(sum, zip(*(part.values() for part in parts), strict=True)))
        return cls(*sums)

    def values(self) -> list[Any]:
        return [getattr(self, name) for name in ("calls", *AMOUNTS)]

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached


@dataclass(frozen=True, slots=True)
class Share:
    """What one tenant, bot, person or model used."""

    tenant: str
    name: str
    """Empty for a whole tenant, and for the calls that had no bot or no person."""
    totals: Totals


def _sums() -> dict[str, Any]:
    return {name: Sum(name, default=0) for name in AMOUNTS}


def cost_of_turn(turn_id: int) -> Decimal:
    return costs_of_turns([turn_id]).get(turn_id, Decimal(0))


def costs_of_turns(turn_ids: Iterable[int]) -> dict[int, Decimal]:
    """Turns that made no call are left out."""
    return dict(Usage.objects.filter(turn__in=turn_ids).values_list("turn").annotate(Sum("cost")))


def total(rows: QuerySet[Usage]) -> Totals:
    """Reads each row. It suits a session; for a tenant's month, `daily` and `shares` are quick."""
    return Totals(**rows.aggregate(calls=Count("*"), **_sums()))


def grouped(rows: QuerySet[Usage], by: str) -> list[Share]:
    """`total` for each tenant, bot, person, model or day."""
    name = {"bot": "bot_name", "person": "person_name", "tenant": "tenant__name"}.get(by, by)
    sums = rows.values_list("tenant__name", by, name)
    return _merged(sums.annotate(latest=Max("day"), calls=Count("*"), **_sums()))


def _tallies(tenants: Tenants, first: date, last: date, **which: Any) -> QuerySet[Tally]:
    return Tally.objects.filter(tenant__in=tenants, day__range=(first, last), **which)


def daily(
    tenants: Tenants,
    first: date,
    last: date,
    *,
    bot_id: int | None = None,
    person_id: int | None = None,
    autonomous: bool | None = None,
) -> dict[date, Totals]:
    """Every day from `first` to `last`, in order, each on its own tenant's calendar."""
    facet, key = account(bot_id, person_id)
    rows = _tallies(tenants, first, last, facet=facet, key=key)
    if autonomous is not None:
        rows = rows.filter(autonomous=autonomous)
    sums = rows.values_list("day").annotate(calls=Sum("calls"), **_sums())
    used = {day: Totals(*amounts) for day, *amounts in sums}
    return {day: used.get(day, Totals()) for day in periods.days(first, last)}


def shares(tenants: Tenants, first: date, last: date, by: Facet) -> list[Share]:
    sums = _tallies(tenants, first, last, facet=by).values_list("tenant__name", "key", "name")
    return _merged(sums.annotate(latest=Max("day"), calls=Sum("calls"), **_sums()))


def _merged(sums: QuerySet[Any, Any]) -> list[Share]:
    """Something that was renamed goes by the last name that it had in the range."""
    found: dict[tuple[str, object], Share] = {}
    for tenant, key, name, _, *amounts in sums.order_by("latest"):
        totals = Totals(*amounts)
        if earlier := found.get((tenant, key)):
            name, totals = name or earlier.name, Totals.of([totals, earlier.totals])
        found[tenant, key] = Share(tenant, str(name), totals)
    return _dearest_first(found.values())


def together(shares: Iterable[Share]) -> list[Share]:
    """Add up the shares that have one name in several tenants, as models do."""
    parts = defaultdict(list)
    for share in shares:
        parts[share.name].append(share.totals)
    return _dearest_first(Share("", name, Totals.of(each)) for name, each in parts.items())


def _dearest_first(shares: Iterable[Share]) -> list[Share]:
    used = (share for share in shares if share.totals.calls)
    return sorted(used, key=lambda share: (-share.totals.cost, share.tenant, share.name))
