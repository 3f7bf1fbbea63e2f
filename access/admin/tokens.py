from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from access import roles
from access.actions import api_tokens
from access.admin.base import TenantAdmin
from access.admin.display import admin_url, ago
from access.admin.forms import PlainForm, render
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.scope import actor_of
from access.models import ApiToken, Right, Tenant


class NewTokenForm(PlainForm):
    tenant = forms.ModelChoiceField(Tenant.objects.all(), help_text="Whose bots it reaches.")
    name = ApiToken._meta.get_field("name").formfield()
    rights = forms.MultipleChoiceField(
        choices=Right.choices,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="Give it only what it needs.",
    )


@admin.register(ApiToken)
class ApiTokenAdmin(TenantAdmin):
    menu = Menu("Organisation", "token", order=60)
    empty_text = "A token lets a terminal hold a bot, and a script send, ask or read."
    view_role = roles.ADMIN
    change_role = None
    add_form = NewTokenForm
    list_display = ["__str__", "may", "made_by", "last_used"]
    search_fields = ["name"]
    fields = readonly_fields = ["tenant", "name", "may", "made_by", "created_at", "last_used"]

    @admin.display(description="rights")
    def may(self, token: ApiToken) -> str:
        return ", ".join(token.rights)

    @admin.display(ordering="used_at")
    def last_used(self, token: ApiToken) -> str:
        return ago(token.used_at)

    def add(self, request: HttpRequest, **cleaned: Any) -> HttpResponse:
        token, secret = api_tokens.create(actor_of(request), **cleaned)
        return render(
            request,
            "botyard/link.html",
            url=secret,
            title=str(token),
            text=f"Where the terminal or the script runs, set BOTYARD_URL to {settings.SITE_URL} "
            "and BOTYARD_API_TOKEN to this token.",
            back=admin_url(ApiToken),
        )

    @operation(
        "Revoke",
        icon="delete",
        danger=True,
        in_rows=True,
        text="It stops working at once, and its terminals let go of their bots.",
    )
    def revoke(self, request: HttpRequest, token: ApiToken) -> str:
        api_tokens.revoke(actor_of(request), token)
        return f"Revoked {token}."
