"""Joining the nodes that share a database, and burying those that have died."""

import os
import time
from collections.abc import Sequence

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.fields import cipher, decrypt
from botyard.core.leases import LEASE_SECONDS, holder, live_nodes
from botyard.core.models import Node

# After an outage every node looks dead. Each is given this long to renew or to rejoin.
GRACE_SECONDS = 4


def join(roles: Sequence[str]) -> None:
    began = time.monotonic()
    Node.objects.filter(pk=holder.node_id).delete()
    if not settings.CLUSTERED:
        Node.objects.exclude(pk__in=_others()).delete()
    holder.node_id = Node.objects.create(
        host=settings.HOST_NAME,
        pid=os.getpid(),
        roles=list(roles),
        home=_home(),
        seal=cipher().encrypt(_secret_key_digest()).decode(),
    ).pk
    try:
        # Afterwards, so that of two nodes that join together at least one sees the other.
        check_company()
    except Refused:
        leave()
        raise
    holder.steady_since = began
    leases.extend(began)


def check_company() -> None:
    """Refuse to run beside a node that this one could not work with."""
    for node in _others():
        if node.home or not settings.CLUSTERED:
            raise Refused(
                f"Node {node} is using this database, and nodes can share one only if each has "
                f"BOTYARD_REDIS_URL. Set that on both, or stop it and wait {LEASE_SECONDS} s."
            )
        if decrypt(node.seal) != _secret_key_digest():
            raise Refused(
                f"Node {node} has another secret key, so sign-ins and links would work only on "
                "some nodes; give every node the same BOTYARD_SECRET_KEY."
            )


def leave() -> None:
    holder.until = 0
    Node.objects.filter(pk=holder.node_id).delete()


def announce_draining() -> None:
    Node.objects.filter(pk=holder.node_id).update(draining=True)


def with_role(role: str) -> list[Node]:
    """Until it is buried a node counts, so that an outage does not move everything about."""
    return [node for node in Node.objects.order_by("pk") if role in node.roles]


def bury_dead_nodes() -> None:
    if not holder.valid() or time.monotonic() < holder.steady_since + GRACE_SECONDS:
        return
    dead = Node.objects.exclude(pk__in=live_nodes()).exclude(pk=holder.node_id)
    if dead.exists():
        with transaction.atomic():
            for node in dead.select_for_update(skip_locked=True):
                node.delete()


def _others() -> QuerySet[Node]:
    """The lock on an embedded node's home proves that its earlier runs are dead."""
    if connection.vendor == "sqlite":
        return Node.objects.none()
    others = live_nodes().exclude(pk=holder.node_id)
    return others if settings.CLUSTERED else others.exclude(home=_home())


def _home() -> str:
    return "" if settings.CLUSTERED else f"{settings.HOST_NAME}:{settings.HOME}"


def _secret_key_digest() -> bytes:
    return salted_hmac(__name__, "", algorithm="sha256").digest()
