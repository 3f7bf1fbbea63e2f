from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse

from access.admin.base import Removable, TenantAdmin
from access.admin.display import admin_url, ago
from access.admin.forms import RowForm, render
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of
from access.audit import Actor
from bots.hooks import actions
from bots.models import Hook, HookDelivery


@admin.register(Hook)
class HookAdmin(Removable, TenantAdmin):
    tenant_path = "bot__tenant"
    menu = Menu("Automation", "webhook", order=65)
    empty_text = "A webhook lets GitHub, or any service with its secret, start a turn."
    list_display = ["name", "bot", "enabled", "last_delivery"]
    list_select_related = ["bot"]
    search_fields = ["name", "bot__name"]
    fields = ["bot", "chat", "name", "address", "template", "events", "enabled"]
    readonly_fields = ["address"]
    panels = [Panel("bots.Bot", "bot", ["name", "enabled", "last_delivery"], order=65)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        latest = HookDelivery.objects.filter(hook=OuterRef("pk")).order_by("-created_at")
        when = latest.values("created_at")[:1]
        rows: QuerySet[Any] = super().get_queryset(request).annotate(delivered_at=when)
        return rows

    def last_delivery(self, hook: Any) -> str:
        return ago(hook.delivered_at)

    @admin.display(description="URL")
    def address(self, hook: Hook) -> str:
        return hook.url

    def save(self, actor: Actor, row: Hook, form: RowForm) -> None:
        actions.save_hook(actor, row)

    def response_add(self, request: HttpRequest, obj: Hook, *args: Any) -> HttpResponse:
        return _show_secret(request, obj)

    @operation("Replace the secret", icon="key", text="The old one stops working at once.")
    def replace_secret(self, request: HttpRequest, hook: Hook) -> HttpResponse:
        actions.replace_secret(actor_of(request), hook)
        return _show_secret(request, hook)


def _show_secret(request: HttpRequest, hook: Hook) -> HttpResponse:
    title = f"Webhook {hook}"
    return render(request, "botyard/hook.html", title=title, hook=hook, back=admin_url(hook))
