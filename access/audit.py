"""The trail of state changes, and who makes them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from access.models import AuditEntry, Person
from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import clip, storable


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    operator: bool = False

    @classmethod
    def of_user(cls, user: User) -> "Actor":
        return cls(user.get_username(), operator=user.is_superuser)

    @classmethod
    def of_person(cls, person: Person) -> "Actor":
        return cls(f"{person} on Telegram")

    def require_operator(self, to: str) -> None:
        if not self.operator:
            raise Refused(f"Only the operator may {to}; ask whoever runs this service.")


COMMAND_LINE = Actor("the command line", operator=True)
BOTYARD = Actor("Botyard")


def record(
    actor: Actor, tenant_id: int | None, action: str, subject: object, detail: object = ""
) -> None:
    AuditEntry.objects.create(
        tenant_id=tenant_id,
        actor=clip(actor.name, 255),
        action=action,
        subject=clip(str(subject), 255),
        detail=redact(storable(clip(str(detail), 2000))),
    )


def record_once(
    actor: Actor, tenant_ids: Collection[int], action: str, subject: object, within: timedelta
) -> None:
    """For what a page does again each time that it refreshes."""
    same = AuditEntry.objects.filter(actor=actor.name, action=action, subject=str(subject))
    recent = same.filter(tenant__in=tenant_ids, at__gt=timezone.now() - within)
    for tenant_id in set(tenant_ids).difference(recent.values_list("tenant", flat=True)):
        record(actor, tenant_id, action, subject)
