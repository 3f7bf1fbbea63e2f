"""A month of spending, a tenant's statement, and their CSV."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from access.admin.forms import render
from access.admin.menu import Menu, page
from access.admin.scope import scope_of
from access.models import Tenant
from botyard.core.errors import Refused
from sessions.admin import usage_charts as charts
from sessions.ledger import export, periods, reports
from sessions.ledger.reports import Share, Totals
from sessions.ledger.tallies import Facet
from sessions.models import Usage

MOST_BARS = 8
MOST_LINES = 200
"""In each table of a statement. Its CSV has them all."""
SIDES = {Facet.BOT: "no bot", Facet.PERSON: "no person", Facet.MODEL: "unnamed"}


@dataclass(frozen=True)
class Month:
    """The month and the tenants that a request asks about."""

    tenants: list[Tenant]
    first: date
    last: date

    @classmethod
    def of(cls, request: HttpRequest) -> "Month":
        scope = scope_of(request)
        tenants = scope.shown
        if asked := request.GET.get("tenant"):
            tenants = [tenant for pk, tenant in scope.tenants.items() if str(pk) == asked]
            if not tenants:
                raise Http404
        try:
            return cls(tenants, *periods.month(request.GET.get("month", ""), tenants))
        except Refused:
            raise Http404 from None

    @property
    def tenant(self) -> Tenant | None:
        return self.tenants[0] if len(self.tenants) == 1 else None

    @property
    def before(self) -> date:
        return self.first - timedelta(1)

    @property
    def after(self) -> date | None:
        """None in the current month."""
        over = any(periods.today(tenant) > self.last for tenant in self.tenants)
        return self.last + timedelta(1) if over else None

    def shares(self, by: Facet) -> list[Share]:
        return reports.shares(self.tenants, self.first, self.last, by)

    def days(self, autonomous: bool | None = None) -> dict[date, Totals]:
        return reports.daily(self.tenants, self.first, self.last, autonomous=autonomous)


@page("usage/", "usage", menu=Menu("Spending", "monitoring", order=10))
def usage(request: HttpRequest) -> HttpResponseBase:
    month = Month.of(request)
    days = month.days()
    bars = {
        side.value: charts.lines(month.shares(side), nameless, MOST_BARS, mixed=not month.tenant)
        for side, nameless in SIDES.items()
        if side != Facet.MODEL
    }
    bars["model"] = charts.lines(reports.together(month.shares(Facet.MODEL)), "", MOST_BARS)
    fullest = [] if month.after else charts.fullest(month.tenants, MOST_BARS)
    by_tenant = {share.tenant: share.totals for share in month.shares(Facet.TENANT)}
    return render(
        request,
        "botyard/usage/month.html",
        title="Usage",
        month=month,
        total=charts.Line("Total", Totals.of(days.values())),
        autonomous=charts.Line("", Totals.of(month.days(autonomous=True).values())),
        by_day=charts.by_day(days),
        bars=bars.items(),
        standings=fullest[:MOST_BARS],
        mixed=not month.tenant,
        statements=[
            (tenant, charts.Line(tenant.name, by_tenant[tenant.name]))
            for tenant in month.tenants
            if tenant.name in by_tenant
        ],
    )


@page("usage/statement/", "usage_statement")
def statement(request: HttpRequest) -> HttpResponseBase:
    month = Month.of(request)
    if month.tenant is None:
        return redirect("admin:usage")
    sides = {side: month.shares(side) for side in SIDES}
    total = Totals.of(share.totals for share in sides[Facet.MODEL])
    if "csv" in request.GET:
        return _download(request, month, "statement", export.statement(sides, total))
    return render(
        request,
        "botyard/usage/statement.html",
        title=f"Statement for {month.tenant}",
        month=month,
        total=charts.Line("Total", total),
        tables=[(side, charts.lines(sides[side], SIDES[side], MOST_LINES)) for side in sides],
    )


@page("usage/calls.csv", "usage_calls")
def calls(request: HttpRequest) -> HttpResponseBase:
    month = Month.of(request)
    rows = Usage.objects.filter(tenant__in=month.tenants, day__range=(month.first, month.last))
    return _download(request, month, "calls", export.calls(rows))


def _download(
    request: HttpRequest, month: Month, what: str, pieces: Iterator[str]
) -> StreamingHttpResponse:
    pieces = chain(["\ufeff"], pieces)  # Without this mark, Excel does not read it as UTF-8.
    name = f"{month.tenant or 'all'}-{what}-{month.first:%Y-%m}.csv"
    return StreamingHttpResponse(
        # Each kind of server would gather the other kind of iterator into memory.
        _one_by_one(pieces) if isinstance(request, ASGIRequest) else pieces,
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


async def _one_by_one(pieces: Iterator[str]) -> AsyncIterator[str]:
    while piece := await sync_to_async(lambda: next(pieces, ""))():
        yield piece
