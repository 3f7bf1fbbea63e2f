"""Tables of related rows on another row's page.

They take the place of inlines, whose formsets would save rows without their action.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.contrib.admin.utils import (
    display_for_field,
    display_for_value,
    label_for_field,
    lookup_field,
)
from django.db.models import Model, Q
from django.http import HttpRequest
from django.utils.http import urlencode
from django.utils.text import capfirst

from access.admin.display import admin_url, link
from access.admin.scope import scope_of

if TYPE_CHECKING:
    from access.admin.base import TenantAdmin

MOST_ROWS = 20


@dataclass(frozen=True)
class Panel:
    """Declared by the admin of the rows that it lists, so the host page need not know of it."""

    on: str
    """The label of the model whose page shows it, such as "bots.Bot"."""
    path: str
    """The lookup from a listed row to that model."""
    columns: Sequence[Any]
    """As in `list_display`."""
    title: str = ""
    empty: str = ""
    hide_empty: bool = False
    order: int = 50
    only: Q = field(default_factory=Q)
    add: str = ""
    """The host's operation that adds a row. Empty links to the add page, if there is one."""


def panels_of(host: "TenantAdmin") -> list[tuple[Panel, "TenantAdmin"]]:
    """The panels on a model's page, each with the admin that declared it."""
    found = [
        (panel, guest)
        for guest in host.peers()
        for panel in guest.panels
        if panel.on == host.opts.label
    ]
    return sorted(found, key=lambda pair: pair[0].order)


def panels_on(request: HttpRequest, host: "TenantAdmin", row: Model) -> list[dict[str, Any]]:
    scope = scope_of(request)
    found = [pair for pair in panels_of(host) if scope.allows(pair[1].view_role, row)]
    tables = [(panel, _table(request, panel, guest, host, row)) for panel, guest in found]
    return [table for panel, table in tables if table["table"]["rows"] or not panel.hide_empty]


def _table(
    request: HttpRequest, panel: Panel, guest: "TenantAdmin", host: "TenantAdmin", row: Model
) -> dict[str, Any]:
    rows = guest.get_queryset(request).filter(panel.only, **{panel.path: row})
    shown = list(rows[: MOST_ROWS + 1])
    guest.load_columns(shown)
    headers = [label_for_field(name, guest.model, guest) for name in panel.columns]
    cells = [[*_cells(guest, panel, each), guest.row_buttons(request, each)] for each in shown]
    query = urlencode({panel.path: row.pk})
    add = ""
    if panel.add:
        add = host.buttons(request, row, [panel.add])
    elif "__" not in panel.path and guest.may_add_to(request, row):
        add = guest.add_button(query)
    return {
        "title": panel.title or capfirst(guest.opts.verbose_name_plural),
        "empty": panel.empty or guest.empty_text,
        "table": {"headers": [*headers, ""], "rows": cells[:MOST_ROWS]},
        "more": f"{admin_url(guest.model)}?{query}" if len(shown) > MOST_ROWS else "",
        "add": add,
    }


def _cells(guest: "TenantAdmin", panel: Panel, row: Model) -> list[str]:
    cells = []
    for name in panel.columns:
        column, method, value = lookup_field(name, row, guest)
        if column:
            cells.append(display_for_field(value, column, "-"))
        else:
            cells.append(display_for_value(value, "-", getattr(method, "boolean", False)))
    if guest.list_display_links is not None:
        cells[0] = link(row, cells[0])
    return cells
