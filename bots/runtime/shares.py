"""Spreading the bots over the nodes. Each node works out its own share, so none is in charge."""

import math
from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet

from bots.models import Bot
from botyard.core import leases, membership

ROLE = "bots"


@dataclass(frozen=True, slots=True)
class Holding:
    kept: dict[int, int]
    """The revision of each bot that this node should run."""
    surplus: list[int]
    """Bots that it holds, and should hand over."""


def settle() -> Holding:
    """Take bots that have no node, up to this node's share."""
    share = _share()
    _adopt(_running(), share)
    held = list(_mine().order_by("pk").values_list("pk", "revision"))
    return Holding(dict(held[:share]), [] if share is None else [pk for pk, _ in held[share:]])


def adopt(bot_id: int) -> bool:
    return _adopt(_running().filter(pk=bot_id), _share())


def _adopt(bots: QuerySet[Bot], share: int | None) -> bool:
    room = None if share is None else max(0, share - _mine().count())
    ids = list(bots.filter(node=None).values_list("pk", flat=True)[:room])
    return bool(ids) and leases.acquire(bots.filter(pk__in=ids))


def _share() -> int | None:
    """None when no other node could take a bot."""
    if not settings.CLUSTERED:
        return None
    here = leases.holder
    others = [n for n in membership.with_role(ROLE) if n.pk != here.node_id and not n.draining]
    if not others:
        return None
    return 0 if here.draining else math.ceil(_running().count() / (len(others) + 1))


def _running() -> QuerySet[Bot]:
    return Bot.objects.exclude(mode=Bot.Mode.PAUSED).order_by()


def _mine() -> QuerySet[Bot]:
    return _running().filter(node=leases.holder.node_id)
