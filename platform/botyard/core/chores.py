"""Periodic work. Each chore runs on one node at a time, with no scheduler process."""

import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models.functions import Now

from botyard.core.models import Chore

Work = Callable[[], object]


class Spec(NamedTuple):
    every: timedelta
    work: Work
    only_if: Callable[[], bool]


_chores: dict[str, Spec] = {}


def chore(
    every: timedelta, only_if: Callable[[], bool] = lambda: True, *, on_each_host: bool = False
) -> Callable[[Work], Work]:
    """Each run is a write, so a frequent chore gives `only_if`: a read that looks for work.

    `on_each_host` is for work on a disk that other hosts cannot reach.
    """
    host = f"@{zlib.crc32(settings.HOST_NAME.encode()):x}" if on_each_host else ""

    def register(work: Work) -> Work:
        _chores[_name(work) + host] = Spec(every, work, only_if)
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
    return [name for name in rows.values_list("name", flat=True) if _chores[name].only_if()]


def run(name: str) -> None:
    if name not in _chores:
        return  # Another host's. It stays due, and so is offered again.
    every, work, _ = _chores[name]
    if Chore.objects.filter(name=name, due_at__lte=Now()).update(due_at=Now() + every):
        work()
