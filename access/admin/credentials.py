from django.contrib import admin
from django.http import HttpRequest

from access import providers
from access.actions import tenants
from access.admin.base import TenantAdmin
from access.admin.display import ago
from access.admin.forms import RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.scope import actor_of
from access.audit import Actor
from access.models import Credential


@admin.register(Credential)
class CredentialAdmin(TenantAdmin):
    menu = Menu("Fleet", "key", order=50)
    empty_text = (
        "An agent needs an API key from Anthropic or OpenAI. It never sees the key itself."
    )
    list_display = ["name", "provider", "added"]
    search_fields = ["name"]
    fieldsets = [(None, {"fields": ["tenant", "name", "provider", "key", "url"]})]
    operator_fields = ["url"]
    fixed_fields = ["provider"]

    @admin.display(ordering="created_at")
    def added(self, credential: Credential) -> str:
        return ago(credential.created_at)

    def verify(self, actor: Actor, row: Credential, form: RowForm) -> None:
        if {"key", "url"} & set(form.changed_data):
            providers.check_key(row)

    def save(self, actor: Actor, row: Credential, form: RowForm) -> None:
        tenants.save_credential(actor, row)

    @operation("Check the key", icon="verified", in_rows=True)
    def check_key(self, request: HttpRequest, credential: Credential) -> str:
        providers.check_key(credential)
        return f"{credential.get_provider_display()} accepts {credential}."

    @operation(
        "Remove",
        icon="delete",
        danger=True,
        text="Workspaces that use it fall back on the tenant's first other key, if there is one.",
        points=lambda credential: [f"{each} uses it" for each in credential.workspaces.all()],
    )
    def remove(self, request: HttpRequest, credential: Credential) -> str:
        tenants.remove_credential(actor_of(request), credential)
        return f"Removed {credential}. The key still works until you revoke it at the provider."
