from django.contrib import admin
from django.http import HttpRequest

from access.actions import allowlist
from access.admin.base import TenantAdmin
from access.admin.display import label
from access.admin.forms import RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.people import AccountForm
from access.admin.scope import actor_of, scope_of
from access.audit import Actor
from access.models import Group


def _requests(request: HttpRequest) -> int:
    return scope_of(request).focus(Group.objects.filter(enabled=False)).count()


@admin.register(Group)
class GroupAdmin(TenantAdmin):
    tenant_path = "policy__tenant"
    menu = Menu("Access", "forum", order=35, badge=_requests)
    empty_text = "Add the bot to a group in Telegram. It stays silent there until you enable it."
    add_role = None
    list_display = ["group", "bot", "state", "require_mention"]
    list_filter = ["enabled"]
    search_fields = ["title", "policy__name"]
    ordering = ["enabled", "title"]
    fieldsets = [
        (None, {"fields": ["bot", "title", "chat_id"]}),
        ("Answering", {"fields": ["enabled", "require_mention", "mention_patterns"]}),
    ]
    exclude = ["policy"]
    readonly_fields = ["bot"]
    fixed_fields = ["title", "chat_id"]
    panels = [Panel("bots.Bot", "policy__bot", ["group", "state"], order=40)]

    @admin.display(ordering="title")
    def group(self, group: Group) -> str:
        return str(group)

    def bot(self, group: Group) -> str:
        return group.policy.name

    @admin.display(ordering="enabled")
    def state(self, group: Group) -> str:
        return label("Enabled", "success") if group.enabled else label("Not enabled", "warning")

    def save(self, actor: Actor, row: Group, form: RowForm) -> None:
        allowlist.save_group(actor, row)

    @operation("Enable", icon="check", in_rows=True, bulk=True, when=lambda g: not g.enabled)
    def enable(self, request: HttpRequest, group: Group) -> str:
        group.enabled = True
        allowlist.save_group(actor_of(request), group)
        return f"The bot now answers its people in {group}. Everyone there can read the answers."

    @operation(
        "Allow a person", form=AccountForm, text="They are answered in {} only, as a guest."
    )
    def allow(self, request: HttpRequest, group: Group, telegram_id: int) -> str:
        entry = allowlist.allow(actor_of(request), group.policy, telegram_id, group=group)
        return f"{entry.person} is now answered in {group}."

    @operation(
        "Remove",
        icon="delete",
        in_rows=True,
        danger=True,
        text="The bot ignores the group from now on, and the group's own allowlist goes.",
    )
    def remove(self, request: HttpRequest, group: Group) -> str:
        allowlist.remove_group(actor_of(request), group)
        return f"Removed {group}."
