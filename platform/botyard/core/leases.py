"""A node's right to poll a bot or host a session.

A lease is a row's `node` column. A node that stops renewing has its row deleted by the others,
and comes back under a new id, so that id is also the fencing token: a write made through `held`
or `fence` can never succeed after the lease has moved.
"""

import math
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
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
    steady_since: float = 0
    """When it last came back into touch with the database."""
    draining: bool = False

    def valid(self) -> bool:
        return time.monotonic() < self.until

    def check(self) -> None:
        """Call before anything that the database cannot fence, such as a poll or a send."""
        if not self.valid():
            raise LeaseLost


holder = Holder()


def renew() -> None:
    began = time.monotonic()
    # Once lapsed they stay so, even if nobody has noticed: the warden has ended the agents.
    if not (holder.valid() and Node.objects.filter(pk=holder.node_id).update(seen_at=Now())):
        holder.until = 0
        raise LeaseLost
    extend(began)


def extend(began: float) -> None:
    # Nobody can take over from an embedded node, so a laptop may sleep and carry on.
    holder.until = began + LEASE_SECONDS - MARGIN_SECONDS if settings.CLUSTERED else math.inf


def live_nodes() -> QuerySet[Node]:
    return Node.objects.filter(seen_at__gt=Now() - timedelta(seconds=LEASE_SECONDS))


def has_company() -> bool:
    return live_nodes().exclude(pk=holder.node_id).exists()


def acquire(rows: QuerySet[Row], **changes: Any) -> bool:
    if holder.draining or not holder.valid():
        return False
    return bool(rows.filter(node=None).update(node=holder.node_id, **changes))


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
