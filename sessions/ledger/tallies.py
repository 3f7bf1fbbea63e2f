"""Keeping the daily sums equal to the usage rows."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db import connection
from django.db.models import Count, Sum

from access.models import Tenant
from sessions.ledger import periods
from sessions.models import Tally, Usage

Facet = Tally.Facet
TOKEN_KINDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
AMOUNTS = (*TOKEN_KINDS, "cost")
SUBJECTS = ("bot_id", "bot_name", "person_id", "person_name", "model")

_IDENTITY = ("tenant_id", "facet", "key", "day", "autonomous")
_SUMS = ("calls", *AMOUNTS)
_COLUMNS = (*_IDENTITY, "name", *_SUMS)
# The ORM's upsert can only overwrite a column, not add to it.
_ADD = f"""
    INSERT INTO {Tally._meta.db_table} ({", ".join(_COLUMNS)})
    VALUES ({", ".join(["%s"] * len(_COLUMNS))})
    ON CONFLICT ({", ".join(_IDENTITY)}) DO UPDATE SET
    name = COALESCE(NULLIF(excluded.name, ''), {Tally._meta.db_table}.name),
    {", ".join(f"{name} = {Tally._meta.db_table}.{name} + excluded.{name}" for name in _SUMS)}
"""
# Each admission runs this, and the ORM takes longer to write it than the database to run it.
_SPENT = f"""
    SELECT tenant_id, facet, key, autonomous, SUM(cost), SUM({" + ".join(TOKEN_KINDS)})
    FROM {Tally._meta.db_table}
    WHERE day >= %s AND tenant_id IN ({{}}) AND facet IN ({{}}) AND key IN ({{}})
    GROUP BY tenant_id, facet, key, autonomous
"""
_COST = Usage._meta.get_field("cost")


def account(bot_id: int | None, person_id: int | None) -> tuple[str, str]:
    """The facet and key that a budget for this bot, this person, both or neither is read from."""
    if bot_id and person_id:
        return Facet.PERSON_ON_BOT, f"{bot_id}/{person_id}"
    if bot_id:
        return Facet.BOT, str(bot_id)
    return (Facet.PERSON, str(person_id)) if person_id else (Facet.TENANT, "")


def add(entries: Iterable[tuple[Usage, int]]) -> None:
    """Add each row with the number of calls that it stands for. A negative number takes it out."""
    rows = []
    for usage, calls in entries:
        amounts = [getattr(usage, kind) for kind in TOKEN_KINDS]
        amounts.append(_COST.get_prep_value(usage.cost))
        sums = [calls, *(amount if calls > 0 else -amount for amount in amounts)]
        rows += [
            (usage.tenant_id, str(facet), key, usage.day, usage.autonomous, name, *sums)
            for facet, key, name in _sides(usage)
        ]
    with connection.cursor() as cursor:
        cursor.executemany(_ADD, rows)


def spent(
    since: date, tenants: set[int], facets: set[str], keys: set[str]
) -> list[tuple[int, str, str, bool, Decimal, int]]:
    """The dollars and tokens for each tenant, facet and key, autonomous and not."""
    marks = (", ".join(["%s"] * len(values)) for values in (tenants, facets, keys))
    with connection.cursor() as cursor:
        cursor.execute(_SPENT.format(*marks), [since, *tenants, *map(str, facets), *keys])
        return [
            (tenant, facet, key, bool(autonomous), Decimal(cost).scaleb(-9), int(tokens))
            for tenant, facet, key, autonomous, cost, tokens in cursor.fetchall()
        ]


def _sides(usage: Usage) -> list[tuple[str, str, str]]:
    sides = [
        (Facet.TENANT.value, "", ""),
        (Facet.BOT, str(usage.bot_id or ""), usage.bot_name),
        (Facet.PERSON, str(usage.person_id or ""), usage.person_name),
        (Facet.MODEL, usage.model, usage.model),
    ]
    if usage.bot_id and usage.person_id:
        sides.append((*account(usage.bot_id, usage.person_id), usage.person_name))
    return sides


def recount(tenant: Tenant, **within: Any) -> None:
    """Rebuild a tenant's tallies from its usage rows: all, or those `within` a lookup on `day`."""
    Tally.objects.filter(tenant=tenant, **within).delete()
    rows = Usage.objects.filter(tenant=tenant, **within)
    groups = rows.values("day", "autonomous", *SUBJECTS).annotate(
        calls=Count("*"), **{name: Sum(name) for name in AMOUNTS}
    )
    add(_entry(tenant, **group) for group in groups)


def _entry(tenant: Tenant, calls: int, **fields: Any) -> tuple[Usage, int]:
    return Usage(tenant=tenant, **fields), calls


def follow_clock(tenant: Tenant) -> None:
    """Move this month's calls onto the calendar of a new time zone. Older statements stand."""
    today = periods.today(tenant)
    widest_shift = timedelta(2)  # Time zones span 26 hours.
    first = today.replace(day=1)
    for day in periods.days(first - widest_shift, today):
        Usage.objects.filter(
            tenant=tenant,
            day__range=(day - widest_shift, day + widest_shift),
            at__gte=periods.midnight(tenant, day),
            at__lt=periods.midnight(tenant, day + timedelta(1)),
        ).exclude(day=day).update(day=day)
    recount(tenant, day__gte=first - 2 * widest_shift)
