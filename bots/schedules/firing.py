"""Starts the turns of schedules that are due."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access import audit
from access.actions import allowlist
from bots import outbox
from bots.chat import unattended
from bots.models import Schedule
from bots.schedules import actions, timing
from bots.telegram.address import Address
from botyard.core.chores import chore
from botyard.core.errors import Refused
from botyard.core.text import one_line
from sessions.models import Turn


def due() -> QuerySet[Schedule]:
    return Schedule.objects.filter(unattended.READY, next_at__lte=timezone.now())


@chore(every=timedelta(seconds=1), only_if=lambda: due().exists())
def fire_due() -> None:
    for schedule in due():
        fire(schedule, timezone.now())


@transaction.atomic
def fire(schedule: Schedule, now: datetime) -> None:
    """The slot is taken in the transaction that queues the turn, so it runs exactly once."""
    slot = Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at)
    if not slot.update(next_at=None):
        return
    try:
        with transaction.atomic():
            _run(schedule, now)
    except Refused as refusal:
        actions.pause(audit.BOTYARD, schedule, str(refusal))
        text = f"{schedule} could not run, and is paused. {refusal}"
        for owner in allowlist.owners(schedule.bot.policy_id):
            outbox.say(schedule.bot_id, Address(owner.telegram_id), text)


def _run(schedule: Schedule, now: datetime) -> None:
    repeats = timing.repeats(schedule.when)
    # A slot is skipped while the last run is unfinished, so that slow runs never pile up.
    last = schedule.last_turn
    if not (repeats and last and last.state in Turn.OPEN):
        heading = f"schedule {schedule.pk}, “{one_line(schedule.prompt, 40)}”"
        schedule.last_turn = unattended.start(
            schedule, schedule.prompt, Turn.Origin.SCHEDULE, heading, schedule.person
        )
    if repeats:
        # Counted from now, not from the slot: however many were missed, one has run.
        schedule.next_at = timing.next_run(schedule.when, schedule.bot.tenant.zone, now)
        schedule.save(update_fields=["next_at", "last_turn"])
    else:
        actions.remove_schedule(audit.BOTYARD, schedule)
