from django.contrib import admin
from django.http import HttpRequest

from access.admin.base import TenantAdmin
from access.admin.display import ago
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of
from bots.actions import modes
from bots.models import Alarm


@admin.register(Alarm)
class AlarmAdmin(TenantAdmin):
    tenant_path = "bot__tenant"
    empty_text = "No tripwire has locked a bot."
    add_role = change_role = None
    list_display = ["when", "bot", "reason", "false_alarm"]
    ordering = ["-pk"]
    fields = ["bot", "reason", "reported", "false_alarm"]
    panels = [
        Panel("bots.Bot", "bot", ["when", "reason", "false_alarm"], order=5, hide_empty=True)
    ]

    @admin.display(ordering="created_at")
    def when(self, alarm: Alarm) -> str:
        return ago(alarm.created_at)

    @operation("False alarm", in_rows=True, when=lambda it: it.reported and not it.false_alarm)
    def excuse(self, request: HttpRequest, alarm: Alarm) -> str:
        modes.excuse(actor_of(request), alarm)
        return "The agent's prompt now lists this as a false alarm. Unlock the bot when you like."
