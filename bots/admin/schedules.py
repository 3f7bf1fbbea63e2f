from django.contrib import admin
from django.http import HttpRequest

from access.admin.base import TenantAdmin
from access.admin.display import label
from access.admin.forms import RowForm
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of
from access.audit import Actor
from bots.models import Bot, Schedule
from bots.schedules import actions, timing
from botyard.core.text import one_line


@admin.register(Schedule)
class ScheduleAdmin(TenantAdmin):
    tenant_path = "bot__tenant"
    menu = Menu("Automation", "schedule", order=60)
    empty_text = "A schedule sends a bot's agent a prompt at set times. /schedule makes one too."
    list_display = ["asks", "bot", "times", "next_run"]
    list_select_related = ["bot__tenant", "bot__claim__workspace"]
    search_fields = ["prompt", "bot__name"]
    fields = ["bot", "chat", "when", "prompt", "person", "next_run", "problem"]
    readonly_fields = ["person", "next_run", "problem"]
    panels = [Panel("bots.Bot", "bot", ["asks", "times", "next_run"], order=60)]

    @admin.display(description="prompt")
    def asks(self, schedule: Schedule) -> str:
        return one_line(schedule.prompt, 60)

    @admin.display(description="when")
    def times(self, schedule: Schedule) -> str:
        return timing.describe(schedule.when)

    @admin.display(ordering="next_at")
    def next_run(self, schedule: Schedule) -> str:
        bot = schedule.bot
        if not schedule.next_at:
            return label("paused", "danger" if schedule.problem else "")
        if bot.mode != Bot.Mode.AWAKE or not bot.workspace:
            return label("waits for the bot", "warning")
        return timing.local(schedule.next_at, bot.tenant.zone)

    def save(self, actor: Actor, row: Schedule, form: RowForm) -> None:
        if not row.pk:
            actions.set_time(row)
            actions.add_schedule(actor, row)
        elif form.changed_data:
            actions.change_schedule(actor, row, form.changed_data)

    @operation("Pause", icon="pause", in_rows=True, bulk=True, when=lambda it: it.next_at)
    def pause(self, request: HttpRequest, schedule: Schedule) -> str:
        actions.pause(actor_of(request), schedule)
        return f"{schedule} is paused."

    @operation("Resume", icon="play_arrow", in_rows=True, when=lambda it: not it.next_at)
    def resume(self, request: HttpRequest, schedule: Schedule) -> str:
        actions.resume(actor_of(request), schedule)
        return f"{schedule} is on again."

    @operation("Remove", icon="delete", danger=True, text="A run that has begun carries on.")
    def remove(self, request: HttpRequest, schedule: Schedule) -> str:
        actions.remove_schedule(actor_of(request), schedule)
        return "Removed the schedule."
