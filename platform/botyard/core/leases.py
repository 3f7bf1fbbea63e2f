"""A node's right to poll a bot or host a session.

A lease is a row's `node` column. A node that stops renewing has its row deleted by the others,
and comes back under a new id, so that id is also the fencing token: a write made through `held`
or `fence` can never succeed after the lease has moved.
"""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from botyard.core.models import Leased, Node
from botyard.core.prepared import Prepared

LEASE_SECONDS = 10
# A node gives up this long before the others may take over, to let requests in flight land.
MARGIN_SECONDS = 2

Row = TypeVar("Row", bound=Leased)


class LeaseLost(Exception):
    """The row is gone, or is another node's now."""


@dataclass
class Holder:
    """This process, as a holder of leases."""

    node_id: int = 0
    until: float = 0

    def valid(self) -> bool:
        return time.monotonic() < self.until

    def check(self) -> None:
        """Call before anything that the database cannot fence, such as a poll or a send."""
        if not self.valid():
            raise LeaseLost


holder = Holder()


def join(roles: Sequence[str]) -> None:
    began = time.monotonic()
    # Embedded, the lock on the home proves that every other node is dead.
    gone = Node.objects.filter(pk=holder.node_id) if settings.CLUSTERED else Node.objects.all()
    gone.delete()
    node = Node.objects.create(host=settings.HOST_NAME, pid=os.getpid(), roles=list(roles))
    holder.node_id = node.pk
    _extend(began)


def renew() -> None:
    began = time.monotonic()
    if not Node.objects.filter(pk=holder.node_id).update(seen_at=Now()):
        raise LeaseLost
    _extend(began)


def _extend(began: float) -> None:
    # Nobody can take over from an embedded node, so a laptop may sleep and carry on.
    holder.until = began + LEASE_SECONDS - MARGIN_SECONDS if settings.CLUSTERED else math.inf


def leave() -> None:
    holder.until = 0
    Node.objects.filter(pk=holder.node_id).delete()


def live_nodes() -> QuerySet[Node]:
    return Node.objects.filter(seen_at__gt=Now() - timedelta(seconds=LEASE_SECONDS))


def has_company() -> bool:
    return live_nodes().exclude(pk=holder.node_id).exists()


def bury_dead_nodes() -> None:
    dead = Node.objects.exclude(pk__in=live_nodes()).exclude(pk=holder.node_id)
    if dead.exists():
        with transaction.atomic():
            for node in dead.select_for_update(skip_locked=True):
                node.delete()


def acquire(rows: QuerySet[Row]) -> bool:
    return holder.valid() and bool(rows.filter(node=None).update(node=holder.node_id))


def held(model: type[Row]) -> QuerySet[Row]:
    return model._default_manager.filter(node=holder.node_id)


def fence(model: type[Row], pk: int, **changes: Any) -> None:
    """Lock and update a row that this node holds. Make it a transaction's first statement."""
    if not _held_row(model).update(pk, holder.node_id, **(changes or {"node": holder.node_id})):
        raise LeaseLost


@cache
def _held_row(model: type[Row]) -> Prepared[[int, int], Row]:
    return Prepared(lambda pk, node_id: model._default_manager.filter(pk=pk, node=node_id))


def release(model: type[Row], pk: int) -> None:
    held(model).filter(pk=pk).update(node=None)
