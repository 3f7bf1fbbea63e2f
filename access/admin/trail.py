from django.contrib import admin

from access.admin.base import TenantAdmin
from access.admin.menu import Menu
from access.models import AuditEntry
from botyard.core.text import one_line


@admin.register(AuditEntry)
class AuditAdmin(TenantAdmin):
    menu = Menu("Organisation", "history", order=90, title="Audit trail")
    empty_text = "Every change, sign-in and refusal is recorded here, with who made it."
    add_role = change_role = None
    list_display = ["when", "actor", "action", "subject", "summary"]
    list_filter = ["at"]
    search_fields = ["actor", "action", "subject", "detail"]
    search_help_text = "Who, what or to whom"
    ordering = ["-pk"]
    sortable_by = ["when"]
    fields = ["when", "actor", "action", "subject", "detail"]
    readonly_fields = ["when"]

    @admin.display(description="when (UTC)", ordering="pk")
    def when(self, entry: AuditEntry) -> str:
        return f"{entry.at:%Y-%m-%d %H:%M:%S}"

    @admin.display(description="detail")
    def summary(self, entry: AuditEntry) -> str:
        return one_line(entry.detail, 80)
