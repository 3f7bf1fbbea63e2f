from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from access import roles
from access.actions import tenants
from access.admin.base import TenantAdmin
from access.admin.forms import PlainForm, RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.scope import actor_of
from access.audit import Actor
from access.models import Tenant
from bots.actions.tenants import remove_tenant
from botyard.core.text import count


class RemovalForm(PlainForm):
    name = forms.CharField(help_text="Type the tenant's name to confirm.")

    def clean_name(self) -> None:
        if self.cleaned_data["name"] != self.subject.name:
            raise forms.ValidationError(f"That is not its name; type {self.subject.name}.")


def what_goes(tenant: Tenant) -> Iterator[str]:
    yield f"{count(tenant.bots.count(), 'bot')} stopped and forgotten; Telegram keeps them."
    yield f"{count(tenant.sessions.count(), 'session')} deleted, with the transcripts."
    made_here = tenant.workspaces.filter(path="").count()
    yield f"{count(made_here, 'workspace')} that Botyard made deleted, with every file."
    for path in tenant.workspaces.exclude(path="").values_list("path", flat=True):
        yield f"The directory {path} is left as it is: Botyard did not make it."
    yield f"{count(tenant.credentials.count(), 'credential')} and all its people forgotten."
    yield f"{count(tenant.members.count(), 'member')} removed; their accounts stay."
    yield "Its usage and budgets are deleted. Its audit trail stays, for the operator."


@admin.register(Tenant)
class TenantsAdmin(TenantAdmin):
    tenant_path = "pk"
    menu = Menu("Organisation", "apartment", order=10)
    empty_text = "A tenant is an organisation with its own bots, keys, workspaces and members."
    add_role = roles.OPERATOR
    change_role = roles.OWNER
    list_display = ["name", "bots_used", "time_zone"]
    search_fields = ["name"]
    ordering = ["name"]
    fieldsets = [
        (None, {"fields": ["name", "time_zone"]}),
        ("Caps, set by the operator", {"fields": ["max_bots", "max_turns"]}),
        ("Retention", {"fields": ["transcript_days", "update_days"]}),
    ]
    operator_fields = tenants.OPERATOR_FIELDS

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request).annotate(bot_count=Count("bots"))
        return rows

    @admin.display(description="bots", ordering="bot_count")
    def bots_used(self, tenant: Any) -> str:
        cap = "" if tenant.max_bots is None else f" of {tenant.max_bots}"
        return f"{tenant.bot_count}{cap}"

    def save(self, actor: Actor, row: Tenant, form: RowForm) -> None:
        tenants.save_tenant(actor, row)

    @operation(
        "Delete",
        icon="delete",
        role=roles.OPERATOR,
        danger=True,
        form=RemovalForm,
        text="This cannot be undone.",
        points=what_goes,
    )
    def remove(self, request: HttpRequest, tenant: Tenant, **confirmation: None) -> str:
        remove_tenant(actor_of(request), tenant)
        return f"Deleted {tenant}."
