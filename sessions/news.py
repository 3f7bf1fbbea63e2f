"""Tells the admin's open pages that what they show has changed."""

from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from access.models import AuditEntry, Pairing
from botyard.core import onlookers
from sessions.models import Approval, Turn
from sessions.signals import approval_changed, turn_ended, turn_progressed, turn_starting


def _tenant_changed(tenant_id: int | None) -> None:
    onlookers.changed(onlookers.of_tenant(tenant_id), onlookers.EVERY_TENANT)


@receiver(post_save, sender=AuditEntry)
def on_action(instance: AuditEntry, **kwargs: Any) -> None:
    _tenant_changed(instance.tenant_id)


@receiver(post_save, sender=Pairing)
def on_pairing(instance: Pairing, **kwargs: Any) -> None:
    if onlookers.anyone():
        _tenant_changed(instance.policy.tenant_id)


@receiver([turn_starting, turn_ended])
def on_turn(turn: Turn, **kwargs: Any) -> None:
    if onlookers.anyone():
        _tenant_changed(turn.session.tenant_id)
        onlookers.changed(onlookers.of_session(turn.session_id))


@receiver(turn_progressed)
def on_progress(turn: Turn, **kwargs: Any) -> None:
    onlookers.changed(onlookers.of_session(turn.session_id))


@receiver(approval_changed)
def on_approval(approval: Approval, **kwargs: Any) -> None:
    if onlookers.anyone():
        _tenant_changed(approval.session.tenant_id)
        onlookers.changed(onlookers.of_session(approval.session_id))
