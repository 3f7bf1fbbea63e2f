"""Prometheus metrics. No label names a tenant, a bot or a person."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from django.db import Error
from django.db.models import Count, Min, QuerySet, Sum
from django.utils import timezone
from prometheus_client import PROCESS_COLLECTOR, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bots import status
from bots.models import Bot, Incoming, Outgoing
from botyard.core import leases, vitals
from sessions.models import Approval, Session, Tally, Turn

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def render(*, healthy: bool) -> bytes:
    registry = CollectorRegistry()
    registry.register(PROCESS_COLLECTOR)
    registry.register(Readings(healthy))
    return generate_latest(registry)


class Readings(Collector):
    def __init__(self, healthy: bool) -> None:
        self._healthy = healthy

    def collect(self) -> Iterator[Metric]:
        yield _gauge("healthy", "Whether /healthz answers 200.", self._healthy)
        yield _gauge("loop_lag_seconds", "The worst delay of the last minute.", vitals.worst_lag())
        rounds = CounterMetricFamily("botyard_rounds", "Polls and sweeps done.", labels=["loop"])
        for name, count in sorted(vitals.beats.items()):
            rounds.add_metric([name], count)
        yield rounds
        try:
            stored = [*_of_this_node(), *_of_the_install()]
        except Error:
            stored = []
        yield _gauge("database_up", "Whether the database answered.", bool(stored))
        yield from stored


def _of_this_node() -> Iterator[Metric]:
    yield _gauge("node_bots", "Bots that this node holds.", leases.held(Bot).count())
    yield _gauge("node_sessions", "Sessions that this node hosts.", leases.held(Session).count())


def _of_the_install() -> Iterator[Metric]:
    live = set(leases.live_nodes().values_list("pk", flat=True))
    yield _gauge("nodes", "Live nodes.", len(live))
    bots = Counter(status.state_of(b, live) for b in Bot.objects.only("mode", "node", "problem"))
    yield _by_state("bots", "Bots.", {"running": 0, "failing": 0, "stopped": 0, **bots})
    yield _by_state("turns", "Open turns.", _count(Turn.objects.all(), Turn.OPEN))
    kept = (Incoming.State.WAITING, Incoming.State.HELD)
    yield _by_state("inbox", "Messages not yet run.", _count(Incoming.objects.all(), kept))
    unsent = (Outgoing.State.PENDING, Outgoing.State.PARKED)
    yield _by_state("outbox", "Messages not yet sent.", _count(Outgoing.objects.all(), unsent))
    # An edit reuses its message's row, and so that row's age.
    new = Outgoing.objects.filter(state=Outgoing.State.PENDING, message_id=None)
    oldest = new.aggregate(at=Min("created_at"))["at"]
    age = (timezone.now() - oldest).total_seconds() if oldest else 0
    yield _gauge("outbox_age_seconds", "The age of the oldest pending message.", age)
    asked = Approval.objects.filter(state=Approval.State.PENDING).count()
    yield _gauge("approvals", "Approvals that wait for an answer.", asked)
    spent = Tally.objects.filter(facet=Tally.Facet.TENANT).aggregate(cost=Sum("cost"))["cost"]
    yield _gauge("spent_dollars", "The cost of all the usage that is kept.", float(spent or 0))


def _count(rows: QuerySet[Turn | Incoming | Outgoing], states: Sequence[str]) -> dict[str, int]:
    found = rows.filter(state__in=states).values_list("state").annotate(Count("pk"))
    return dict.fromkeys(states, 0) | dict(found)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"botyard_{name}", meaning, value)


def _by_state(name: str, meaning: str, counts: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"botyard_{name}", meaning, labels=["state"])
    for state, count in counts.items():
        family.add_metric([str(state)], count)
    return family
