"""The home page: what is running, what waits for a person, and what is wrong."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from access import roles
from access.actions import pairing
from access.admin.display import ago
from access.admin.live import render_live
from access.admin.menu import Menu, page
from access.admin.scope import Scope, scope_of
from access.models import Group, Tenant
from bots import status
from bots.admin import guide, problems, reading, requests
from bots.models import Bot
from botyard.core import leases
from botyard.core.models import Node
from sessions.admin import usage_charts
from sessions.ledger import periods, reports
from sessions.ledger.amounts import dollars
from sessions.models import Approval, Turn

MOST = 8
MOST_BUDGETS = 4
DAYS = 30
GUIDED = "guided"


@page("", "index", menu=Menu("", "dashboard", order=0, title="Dashboard"))
def dashboard(request: HttpRequest) -> HttpResponse:
    unfinished = guide.unfinished(request)
    if unfinished and not request.session.get(GUIDED):
        request.session[GUIDED] = True
        return redirect("admin:guide")
    scope = scope_of(request)
    bots = scope.focus(Bot.objects.all())
    statuses, budgets = status.bots(bots), usage_charts.fullest(scope.shown, MOST_BUDGETS)
    wrong = [*problems.of_keys(bots), *problems.of_budgets(budgets)]
    wrong += problems.of_bots(bots, statuses, mixed=not scope.current)
    return render_live(
        request,
        "botyard/dashboard.html",
        title="Dashboard",
        unfinished=unfinished,
        mixed=not scope.current,
        may_add=scope.allows(roles.ADMIN),
        bot_count=len(statuses),
        states=Counter(bot.state for bot in statuses).most_common(),
        problems=wrong[:MOST],
        more_problems=len(wrong[MOST:]),
        standings=budgets[:MOST_BUDGETS],
        nodes=_nodes() if scope.operator else None,
        **_running(request),
        **_waiting(request),
        **_spending(scope.shown),
    )


def _nodes() -> list[tuple[Node, str]]:
    return [(node, ago(node.started_at)) for node in leases.live_nodes().order_by("pk")]


def _running(request: HttpRequest) -> dict[str, Any]:
    scope = scope_of(request)
    running = Turn.objects.filter(state=Turn.State.RUNNING, session__tenant__in=scope.shown)
    turns = running.select_related("session__bot", "session__workspace").defer("prompt")
    turns = turns.order_by("pk")[:MOST]
    titles = reading.titles(request, [turn.session for turn in turns])
    return {
        "turn_count": running.count(),
        "turns": [
            (t, scope.prefix(t.session.tenant_id), titles[t.session_id], ago(t.started_at))
            for t in turns
        ],
    }


def _waiting(request: HttpRequest) -> dict[str, Any]:
    scope = scope_of(request)
    pending = Approval.objects.filter(state=Approval.State.PENDING)
    approvals = pending.filter(session__tenant__in=scope.shown)
    pairings = scope.focus(pairing.waiting())
    groups = scope.focus(Group.objects.filter(enabled=False))
    return {
        "waiting_count": approvals.count() + pairings.count() + groups.count(),
        "requests": requests.cards(request, approvals),
        "pairings": _askers(scope, pairings),
        "groups": _askers(scope, groups),
    }


def _askers(scope: Scope, rows: QuerySet[Any]) -> list[tuple[Any, str, bool]]:
    """Each with the bot that it asks for, and whether this user may answer."""
    return [
        (row, scope.prefix(row.policy.tenant_id) + row.policy.name, scope.allows(roles.ADMIN, row))
        for row in rows.select_related("policy").order_by("pk")[:MOST]
    ]


def _spending(tenants: list[Tenant]) -> dict[str, Any]:
    today = max(map(periods.today, tenants), default=timezone.localdate())
    days = reports.daily(tenants, today - timedelta(DAYS - 1), today)
    return {
        "spent_today": dollars(days[today].cost),
        "spent_lately": dollars(sum(day.cost for day in days.values())),
        "by_day": usage_charts.by_day(days),
    }
