import json
from argparse import ArgumentParser
from datetime import date
from typing import Any

from django.db.models import QuerySet

from access.lookup import by_name, tenant_named
from access.models import Person, Tenant
from bots.models import Bot
from botyard.core import commands
from botyard.core.errors import Refused
from sessions.ledger import export, periods, reports
from sessions.ledger.amounts import dollars
from sessions.ledger.reports import Share, Totals
from sessions.models import Usage


class Command(commands.Command):
    help = "Show what the model calls used and cost. By default: this month, for each bot."

    def add_arguments(self, parser: ArgumentParser) -> None:
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="the same sums, as JSON")
        form.add_argument("--csv", action="store_true", help="one line for each call")
        parser.add_argument("--by", choices=["bot", "person", "model", "day", "tenant"])
        parser.add_argument("--tenant", metavar="T")
        parser.add_argument("--bot", metavar="NAME")
        parser.add_argument("--person", metavar="ID", type=int, help="a Telegram id")
        parser.add_argument("--model")
        parser.add_argument("--autonomous", action="store_true", help="only turns nobody started")
        parser.add_argument("--month", default="", metavar="YYYY-MM")
        parser.add_argument("--since", metavar="YYYY-MM-DD", help="the first day")
        parser.add_argument("--until", metavar="YYYY-MM-DD", help="the last day")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["csv"] and options["by"]:
            raise Refused("--csv lists each call; leave out --by, or use it with --json.")
        tenants = Tenant.objects.all()
        if options["tenant"] is not None:
            tenants = tenants.filter(pk=tenant_named(options["tenant"]).pk)
        first, last = _days(list(tenants), **options)
        rows = _narrowed(tenants, **options).filter(day__range=(first, last))
        if options["csv"]:
            for piece in export.calls(rows):
                self.stdout.write(piece, ending="")
            return
        by = options["by"] or "bot"
        shares = reports.grouped(rows, by)
        if by == "day":
            shares.sort(key=lambda share: share.name)
        total = Totals.of(share.totals for share in shares)
        if options["json"]:
            self.stdout.write(json.dumps(export.summary(first, last, by, shares), indent=2))
        elif shares:
            self.stdout.write(f"From {first} to {last}")
            self._show(by, [*shares, Share("total", "", total)])
        else:
            self.stdout.write(f"No model calls from {first} to {last}.")

    def _show(self, by: str, shares: list[Share]) -> None:
        names = ["TENANT"] if by == "tenant" else ["TENANT", by.upper()]
        lines = []
        for share in shares:
            *counts, cost = share.totals.values()
            named = [share.tenant, share.name][: len(names)]
            lines.append([*named, *(f"{number:,}" for number in counts), dollars(cost)])
        self.table([*names, "CALLS", "IN", "OUT", "CACHE READ", "CACHE WRITE", "COST"], lines)


def _days(
    tenants: list[Tenant], month: str, since: str | None, until: str | None, **options: Any
) -> tuple[date, date]:
    first, last = periods.month(month, tenants)
    if since is None and until is None:
        return first, last
    if month:
        raise Refused("Give --month, or --since and --until, but not both.")
    try:
        last = last if until is None else date.fromisoformat(until)
        first = last.replace(day=1) if since is None else date.fromisoformat(since)
    except ValueError:
        raise Refused("Write a day as its year, month and number, such as 2027-01-31.") from None
    if first > last:
        raise Refused(f"{first} is after {last}; give an earlier --since or a later --until.")
    return first, last


def _narrowed(tenants: QuerySet[Tenant], **options: Any) -> QuerySet[Usage]:
    rows = Usage.objects.filter(tenant__in=tenants)
    if options["bot"] is not None:
        bot = by_name(Bot.objects.filter(tenant__in=tenants), options["bot"])
        rows = rows.filter(tenant=bot.tenant_id, bot=bot)
    if options["person"] is not None:
        rows = rows.filter(person__in=Person.objects.filter(telegram_id=options["person"]))
    if options["model"] is not None:
        rows = rows.filter(model=options["model"])
    return rows.filter(autonomous=True) if options["autonomous"] else rows
