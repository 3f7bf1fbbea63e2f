"""Usage as JSON, and as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import date
from decimal import Decimal
from itertools import chain, islice

from django.db.models import QuerySet

from access.models import Tenant
from botyard.core.text import printable
from sessions.ledger.amounts import exact
from sessions.ledger.reports import Share, Totals
from sessions.ledger.tallies import AMOUNTS, TOKEN_KINDS, Facet
from sessions.models import Usage

_BATCH = 2000
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def calls(rows: QuerySet[Usage]) -> Iterator[str]:
    """One line for each call, in pieces, so that memory does not grow with the rows."""
    names = dict(Tenant.objects.values_list("pk", "name"))
    header = ["tenant", "at", "day", "bot", "person", "session", "turn", "model", "autonomous"]
    columns = ["tenant", "at", "day", "bot_name", "person_name", *header[5:], *AMOUNTS]
    found = rows.order_by("tenant_id", "day", "pk").values_list(*columns).iterator(_BATCH)
    lines = ((names.get(tenant), at.isoformat(), *rest) for tenant, at, *rest in found)
    return _pieces(chain([[*header, *TOKEN_KINDS, "cost_usd"]], lines))


def statement(sides: Mapping[Facet, Sequence[Share]], total: Totals) -> Iterator[str]:
    lines = [[side, each.name, *each.totals.values()] for side in sides for each in sides[side]]
    header = ["by", "name", "calls", *TOKEN_KINDS, "cost_usd"]
    return _pieces([header, *lines, ["total", "", *total.values()]])


def _pieces(lines: Iterable[Sequence[object]]) -> Iterator[str]:
    remaining = iter(lines)
    while batch := list(islice(remaining, _BATCH)):
        text = io.StringIO()
        # Quotes keep a name whole where the spreadsheet also splits at semicolons.
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        writer.writerows(map(_cell, line) for line in batch)
        yield text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, Decimal):
        return exact(value)
    if isinstance(value, str):
        text = value if value.isprintable() else printable(value)
        return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text
    return value


def summary(first: date, last: date, by: str, shares: Sequence[Share]) -> dict[str, object]:
    return {
        "since": str(first),
        "until": str(last),
        "total": _plain(Totals.of(share.totals for share in shares)),
        "rows": [{"tenant": s.tenant, by: s.name, **_plain(s.totals)} for s in shares],
    }


def _plain(totals: Totals) -> dict[str, object]:
    counts = asdict(totals)
    cost = exact(counts.pop("cost"))
    return {**counts, "cost_usd": cost}
