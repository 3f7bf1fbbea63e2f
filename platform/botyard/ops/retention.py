"""The chores that keep every growing table and directory bounded."""

import os
import subprocess
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session as WebSession
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from access import audit
from access.models import AuditEntry, Tenant
from bots import outbox
from bots.models import Bot, Incoming, Outgoing
from bots.telegram.address import Address
from botyard.core.chores import chore
from botyard.core.retention import purge
from sessions.models import Session, Step, Tally, Turn, Usage, Workspace

OFTEN, HOURLY = timedelta(minutes=5), timedelta(hours=1)
# How long a held message waits for a tap, and a parked one for its chat to open.
PATIENCE_DAYS = 30
# Budgets count this month's usage, and last month's statement may not have been read yet.
LEAST_USAGE_DAYS = 62
CHATS_A_RUN = 100


@chore(every=OFTEN)
def forget_old_mail() -> None:
    """What still waits to be run or sent is never among it."""
    settled = (Outgoing.State.SENT, Outgoing.State.FAILED)
    for tenants, cutoff in _cutoffs("update_days"):
        old = Q(bot__in=Bot.objects.filter(tenant__in=tenants), created_at__lt=cutoff)
        done = Incoming.objects.filter(old, state=Incoming.State.DONE)
        purge(done.filter(downloads=None, voice_jobs=None))
        purge(Outgoing.objects.filter(old, state__in=settled))


@chore(every=HOURLY)
def give_up_on_stale_mail() -> None:
    stale = Q(created_at__lt=_ago(PATIENCE_DAYS))
    held = Incoming.objects.filter(stale, state=Incoming.State.HELD)
    for bot_id, chat_id in held.values_list("bot", "chat_id").distinct()[:CHATS_A_RUN]:
        with transaction.atomic():
            if count := held.filter(bot=bot_id, chat_id=chat_id).update(state=Incoming.State.DONE):
                text = f"Held for {PATIENCE_DAYS} days and now discarded: {count} message(s)."
                outbox.say(bot_id, Address(chat_id, 0), text, silent=True)
    parked = Outgoing.objects.filter(stale, state=Outgoing.State.PARKED)
    for bot_id, chat_id in parked.values_list("bot", "chat_id").distinct()[:CHATS_A_RUN]:
        with transaction.atomic():
            rows = parked.filter(bot=bot_id, chat_id=chat_id)
            if count := rows.update(state=Outgoing.State.FAILED, file=None):
                bot = Bot.objects.only("tenant", "name").get(pk=bot_id)
                detail = f"{count} to chat {chat_id}, closed for {PATIENCE_DAYS} days"
                audit.record(audit.BOTYARD, bot.tenant_id, "messages.undelivered", bot, detail)


@chore(every=OFTEN)
def forget_old_sessions() -> None:
    for tenants, cutoff in _cutoffs("transcript_days"):
        old = Session.objects.filter(tenant__in=tenants, active_at__lt=cutoff, node=None)
        closed = old.exclude(pk__in=Turn.objects.filter(state__in=Turn.OPEN).values("session"))
        # From the leaves up: one session's cascade could be a hundred thousand rows.
        steps = Step.objects.filter(turn__session__in=closed)
        if purge(steps) and purge(Turn.objects.filter(session__in=closed), batch=100):
            purge(closed, batch=50)


@chore(every=HOURLY, on_each_host=True)
def remove_folders_of_gone_sessions() -> None:
    """A workspace that this database does not know is left alone: it may be another's."""
    for workspace in Workspace.objects.only("folder"):
        # Listed first, as a session's row is there before its folder.
        folders = list((workspace.own_dir / "sessions").glob("[0-9]*"))
        kept = folders and {str(pk) for pk in workspace.sessions.values_list("pk", flat=True)}
        for folder in folders:
            if folder.name not in kept and not folder.is_symlink():
                _remove(folder)


@chore(every=OFTEN)
def forget_old_records() -> None:
    purge(WebSession.objects.filter(expire_date__lt=timezone.now()))
    purge(AccessAttempt.objects.filter(attempt_time__lt=_ago(1)))
    if settings.AUDIT_DAYS:
        # The base manager, since the trail refuses every other deletion.
        purge(AuditEntry._base_manager.filter(at__lt=_ago(settings.AUDIT_DAYS)))
    if settings.USAGE_DAYS:
        # Whole months, so that no statement is left partial.
        first = _ago(max(settings.USAGE_DAYS, LEAST_USAGE_DAYS)).date().replace(day=1)
        old = Q(tenant__in=Tenant.objects.all(), day__lt=first)
        if purge(Usage.objects.filter(old)):
            purge(Tally.objects.filter(old, facet__in=Tally.Facet.values))


def _cutoffs(field: str) -> Iterator[tuple[QuerySet[Tenant], datetime]]:
    """Tenants, grouped by how many days they keep something. Zero means for ever."""
    for days in filter(None, set(Tenant.objects.values_list(field, flat=True))):
        yield Tenant.objects.filter(**{field: days}), _ago(days)


def _ago(days: int) -> datetime:
    return timezone.now() - timedelta(min(days, 36500))


def _remove(folder: Path) -> None:
    """Unlike `shutil.rmtree`, these cope with any depth and mode that an agent has left."""
    for command in (("chmod", "-R", "u+rwX"), ("rm", "-rf")):
        subprocess.run([*command, folder], env={"PATH": os.defpath}, capture_output=True)
