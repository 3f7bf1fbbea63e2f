"""Days and months on a tenant's calendar."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from django.utils import timezone

from access.models import Tenant
from botyard.core.errors import Refused
from sessions.models import Budget


def today(tenant: Tenant) -> date:
    return timezone.localdate(timezone=tenant.zone)


def midnight(tenant: Tenant, day: date) -> datetime:
    return datetime.combine(day, time(), tenant.zone)


def days(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def period(per: str, day: date) -> tuple[date, date]:
    """The first and last day of the period that holds `day`."""
    if per == Budget.Period.DAY:
        return day, day
    first = day.replace(day=1)
    return first, (first + timedelta(31)).replace(day=1) - timedelta(1)


def month(text: str, tenants: Sequence[Tenant]) -> tuple[date, date]:
    """The month written as 2027-01. Without one, that of the tenant furthest ahead."""
    if not text:
        return period(Budget.Period.MONTH, max(map(today, tenants), default=timezone.localdate()))
    if not re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", text):
        raise Refused("Write the month as its year and number, such as 2027-01.")
    return period(Budget.Period.MONTH, date.fromisoformat(f"{text}-01"))
