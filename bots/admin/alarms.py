from typing import Any

from django.contrib import admin
from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.http import HttpRequest

from access.admin.base import TenantAdmin
from access.admin.display import ago
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of, scope_of
from bots.actions import modes
from bots.models import Alarm

WITHHELD = "The agent reported a request. Its words take the permission to read transcripts."


@admin.register(Alarm)
class AlarmAdmin(TenantAdmin):
    tenant_path = "bot__tenant"
    empty_text = "No tripwire has locked a bot."
    add_role = change_role = None
    list_display = ["when", "bot", "why", "false_alarm"]
    ordering = ["-pk"]
    fields = ["bot", "why", "reported", "false_alarm"]
    panels = [Panel("bots.Bot", "bot", ["when", "why", "false_alarm"], order=5, hide_empty=True)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """An agent's report tells what was said, and so takes the permission for transcripts."""
        shown = Q(reported=False) | Q(bot__tenant__in=scope_of(request).readable)
        why = Case(When(shown, then="reason"), default=Value(WITHHELD), output_field=TextField())
        rows: QuerySet[Any] = super().get_queryset(request).annotate(shown_reason=why)
        return rows

    @admin.display(description="reason")
    def why(self, alarm: Any) -> str:
        return str(alarm.shown_reason)

    @admin.display(ordering="created_at")
    def when(self, alarm: Alarm) -> str:
        return ago(alarm.created_at)

    @operation("False alarm", in_rows=True, when=lambda it: it.reported and not it.false_alarm)
    def excuse(self, request: HttpRequest, alarm: Alarm) -> str:
        modes.excuse(actor_of(request), alarm)
        return "The agent's prompt now lists this as a false alarm. Unlock the bot when you like."
