"""Terminals coming and going, and what becomes of their bots meanwhile."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from access.audit import Actor
from access.models import ApiToken
from access.signals import token_revoking
from bots import watch
from bots.actions import claims
from bots.models import Bot, Terminal
from botyard.core import leases
from botyard.core.chores import chore
from botyard.core.text import one_line, printable

# Longer than a terminal takes to reconnect.
GRACE = timedelta(seconds=10)
FORGOTTEN_AFTER = timedelta(days=7)


@transaction.atomic
def arrive(token: ApiToken, key: UUID, label: str, directory: str) -> Terminal:
    now = {"socket": uuid4(), "seen_at": timezone.now()}
    names = {"label": _tidy(label, 60), "directory": _tidy(directory, 300)}
    terminal, _ = token.terminals.update_or_create(
        key=key, defaults=now, create_defaults=now | names
    )
    _resume(terminal)
    return terminal


def still_here(terminal: Terminal) -> bool:
    """Keep it from going stale. False once its token is revoked or it has a newer socket."""
    this, now = Terminal.objects.filter(pk=terminal.pk, socket=terminal.socket), timezone.now()
    if now - terminal.seen_at < Terminal.HEARTBEAT:
        return this.exists()
    terminal.seen_at = now
    if here := bool(this.update(seen_at=now)):
        _resume(terminal)
    return here


def depart(terminal: Terminal) -> None:
    this = Terminal.objects.filter(pk=terminal.pk, socket=terminal.socket)
    this.update(socket=None, seen_at=timezone.now())


def held_by(terminal: Terminal) -> QuerySet[Bot]:
    """Those that no workspace is standing in for."""
    return Bot.objects.filter(claim__terminal=terminal, claim__workspace=None)


def relabel(terminal: Terminal, label: str) -> None:
    terminal.label = _tidy(label, 60)
    terminal.save(update_fields=["label"])


def _resume(terminal: Terminal) -> None:
    for bot in Bot.objects.filter(claim__terminal=terminal).exclude(claim__workspace=None):
        claims.stand_in(bot, terminal, None)


def _tidy(text: str, limit: int) -> str:
    return one_line(printable(text), limit)


@receiver(token_revoking)
def dismiss(actor: Actor, token: ApiToken, **kwargs: Any) -> None:
    for terminal in token.terminals.all():
        for bot in Bot.objects.filter(claim__terminal=terminal):
            claims.hand_back(actor, bot, terminal)
        watch.ring(watch.terminal(terminal.pk))


@chore(every=timedelta(seconds=5))
def fall_back() -> None:
    cutoff = timezone.now() - GRACE
    # After an outage of our own, terminals have had no chance to come back yet.
    if not leases.live_nodes().filter(started_at__lt=cutoff).exists():
        return
    silent = Bot.objects.filter(claim__terminal__seen_at__lt=cutoff, claim__workspace=None)
    for bot in silent.exclude(fallback=None).select_related("claim__terminal", "fallback"):
        if bot.terminal and bot.terminal.stale:
            claims.stand_in(bot, bot.terminal, bot.fallback)


@chore(every=timedelta(hours=6))
def forget() -> None:
    Terminal.objects.filter(claims=None, seen_at__lt=timezone.now() - FORGOTTEN_AFTER).delete()
