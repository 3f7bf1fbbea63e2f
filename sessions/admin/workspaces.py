from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from access.admin.base import TenantAdmin
from access.admin.display import admin_url, label
from access.admin.forms import RowForm, SecretTextarea
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.scope import actor_of, scope_of
from access.audit import Actor
from botyard.core.errors import Refused
from botyard.core.fields import EncryptedTextField
from botyard.core.text import count
from sessions.actions import console, workspaces
from sessions.models import Workspace


def what_goes(workspace: Workspace) -> list[str]:
    files = (
        f"The directory {workspace.path} is yours, and is left as it is."
        if workspace.path
        else "Every file in it is deleted, since Botyard made its directory."
    )
    return [
        f"{count(workspace.sessions.count(), 'session')} deleted, with the transcripts.",
        f"{count(workspace.claims.count(), 'bot')} released.",
        files,
    ]


@admin.register(Workspace)
class WorkspaceAdmin(TenantAdmin):
    menu = Menu("Fleet", "folder", order=40)
    empty_text = "A workspace is a directory, and how the agent works there. Bots connect to one."
    list_display = ["name", "agent", "confined", "commands", "directory"]
    list_filter = ["agent", "confinement"]
    search_fields = ["name", "git_url"]
    fieldsets = [
        (None, {"fields": ["tenant", "name", "path", "git_url"]}),
        ("Agent", {"fields": ["agent", "model", "prompt", "credential", "own_login"]}),
        ("Confinement", {"fields": ["confinement", "shell", "egress", "domains"]}),
        ("Environment", {"fields": ["variables", "mounts", "hidden", "host"]}),
    ]
    operator_fields = [*workspaces.OPERATOR_FIELDS, "confinement"]
    formfield_overrides = {
        **TenantAdmin.formfield_overrides,
        EncryptedTextField: {"widget": SecretTextarea},
    }

    @admin.display(description="confinement", ordering="confinement")
    def confined(self, workspace: Workspace) -> str:
        return label("Sandbox", "success") if workspace.sandboxed else label("Host", "warning")

    @admin.display(description="shell", ordering="shell")
    def commands(self, workspace: Workspace) -> str:
        return workspace.shell.capitalize()

    def directory(self, workspace: Workspace) -> str:
        return workspace.path or "Kept by Botyard"

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """Spares a member a form that `save_workspace` would refuse."""
        on_host = isinstance(obj, Workspace) and not obj.sandboxed
        return (
            scope_of(request).operator if on_host else super().has_change_permission(request, obj)
        )

    def save(self, actor: Actor, row: Workspace, form: RowForm) -> None:
        workspaces.save_workspace(actor, row)

    @operation("Try in the browser", icon="chat")
    def try_out(self, request: HttpRequest, workspace: Workspace) -> HttpResponse:
        if not scope_of(request).reads(workspace.tenant_id):
            raise Refused("That takes the permission to read transcripts; ask an owner for it.")
        return redirect(admin_url(console.try_out(actor_of(request), workspace)))

    @operation(
        "Clear variables",
        icon="backspace",
        when=lambda workspace: workspace.variables,
        text="Its environment variables are forgotten, and cannot be shown first.",
    )
    def clear_variables(self, request: HttpRequest, workspace: Workspace) -> str:
        workspace.variables = ""
        workspaces.save_workspace(actor_of(request), workspace)
        return f"{workspace} has no environment variables now."

    @operation(
        "Remove", icon="delete", danger=True, text="This cannot be undone.", points=what_goes
    )
    def remove(self, request: HttpRequest, workspace: Workspace) -> str:
        workspaces.remove_workspace(actor_of(request), workspace)
        return f"Removed {workspace}."
