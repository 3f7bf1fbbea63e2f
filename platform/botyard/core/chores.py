"""Periodic work. Each chore runs on one node at a time, with no scheduler process."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db.models.functions import Now

from botyard.core.models import Chore

Work = Callable[[], object]

logger = logging.getLogger(__name__)
_chores: dict[str, tuple[timedelta, Work]] = {}


def chore(every: timedelta) -> Callable[[Work], Work]:
    def register(work: Work) -> Work:
        _chores[_name(work)] = (every, work)
        return work

    return register


def _name(work: Work) -> str:
    return f"{work.__module__}.{work.__name__}"


def hasten(work: Work) -> None:
    """Make a chore due now. That is stored with the caller's transaction."""
    Chore.objects.filter(name=_name(work)).update(due_at=Now())


def enrol() -> None:
    rows = [Chore(name=name, due_at=Now()) for name in _chores]
    Chore.objects.bulk_create(rows, ignore_conflicts=True)


def due() -> list[str]:
    rows = Chore.objects.filter(name__in=_chores, due_at__lte=Now())
    return list(rows.values_list("name", flat=True))


def run(name: str) -> None:
    every, work = _chores[name]
    if Chore.objects.filter(name=name, due_at__lte=Now()).update(due_at=Now() + every):
        work()
