from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from access import audit
from access.audit import Actor
from access.models import Tenant
from access.signals import clock_changed
from bots.chat import unattended
from bots.models import Bot, Schedule
from bots.models.automation import MAX_PROMPT
from bots.schedules import timing
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.text import storable

MAX_SCHEDULES = 25


def set_time(schedule: Schedule) -> None:
    """Read `when` as someone typed it, and work out the first run. Nothing is stored."""
    zone = schedule.bot.tenant.zone
    schedule.when, schedule.next_at = timing.parse(schedule.when, zone, timezone.now())


def check(schedule: Schedule) -> None:
    if not 0 < len(schedule.prompt.strip()) <= MAX_PROMPT:
        raise Refused(f"After the time, give a prompt of up to {MAX_PROMPT:,} characters.")
    if len(schedule.when) > 100:
        raise Refused("That cron expression is over 100 characters; use ranges and steps.")
    if not schedule.pk and schedule.bot.schedules.count() >= MAX_SCHEDULES:
        raise Refused(f"A bot may have {MAX_SCHEDULES} schedules; remove one first.")
    unattended.check(schedule)
    unattended.chat_for(schedule, schedule.person)


@transaction.atomic
def add_schedule(actor: Actor, schedule: Schedule) -> None:
    """Its time has been set."""
    lock_row(Bot, schedule.bot_id)
    check(schedule)
    schedule.prompt = storable(schedule.prompt)
    schedule.save()
    _record(actor, schedule, "added")


@transaction.atomic
def change_schedule(actor: Actor, schedule: Schedule, fields: list[str]) -> None:
    """Only a new time touches `next_at`, which a node may have just moved on."""
    if "when" in fields:
        set_time(schedule)
        fields = [*fields, "next_at"]
    check(schedule)
    schedule.save(update_fields=fields)
    _record(actor, schedule, "changed")


@transaction.atomic
def pause(actor: Actor, schedule: Schedule, problem: str = "") -> None:
    schedule.next_at, schedule.problem = None, problem
    schedule.save(update_fields=["next_at", "problem"])
    _record(actor, schedule, "paused")


@transaction.atomic
def resume(actor: Actor, schedule: Schedule) -> None:
    """A one-off whose time has passed runs now."""
    check(schedule)
    schedule.next_at = timing.next_run(schedule.when, schedule.bot.tenant.zone, timezone.now())
    schedule.problem = ""
    schedule.save(update_fields=["next_at", "problem"])
    _record(actor, schedule, "resumed")


@transaction.atomic
def remove_schedule(actor: Actor, schedule: Schedule) -> None:
    _record(actor, schedule, "removed")
    schedule.delete()


@receiver(clock_changed)
def follow_the_clock(tenant: Tenant, **kwargs: Any) -> None:
    now = timezone.now()
    for schedule in Schedule.objects.filter(bot__tenant=tenant, next_at__gt=now):
        unfired = Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at)
        unfired.update(next_at=timing.next_run(schedule.when, tenant.zone, now))


def _record(actor: Actor, schedule: Schedule, what: str) -> None:
    detail = f"{schedule.when} on {schedule.bot}. {schedule.problem}".strip()
    audit.record(actor, schedule.bot.tenant_id, f"schedule.{what}", schedule, detail)
