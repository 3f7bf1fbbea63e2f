"""The home page: what is running, what waits for a person, and what is wrong."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from access import roles
from access.actions import pairing
from access.admin.display import ago
from access.admin.live import render_live
from access.admin.menu import Menu, page
from access.admin.scope import Scope, scope_of
from access.models import Tenant
from bots import status
from bots.admin import guide, problems, requests
from bots.models import Bot
from botyard.core import leases
from botyard.core.models import Node
from sessions.admin import usage_charts
from sessions.ledger import periods, reports
from sessions.ledger.amounts import dollars
from sessions.ledger.standings import Standing, standings
from sessions.models import Approval, Budget, Turn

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
    tenants = [scope.current] if scope.current else list(scope.tenants.values())
    bots = Bot.objects.filter(tenant__in=tenants)
    statuses, budgets = status.bots(bots), _fullest(tenants)
    wrong = [*problems.of_keys(bots), *problems.of_budgets(budgets)]
    wrong += problems.of_bots(bots, statuses)
    return render_live(
        request,
        "botyard/dashboard.html",
        title="Dashboard",
        unfinished=unfinished,
        may_add=scope.allows(roles.ADMIN),
        bot_count=len(statuses),
        states=Counter(bot.state for bot in statuses).most_common(),
        problems=wrong[:MOST],
        more_problems=len(wrong[MOST:]),
        standings=budgets[:MOST_BUDGETS],
        nodes=_nodes() if scope.operator else None,
        **_work(scope, tenants),
        **_spending(tenants),
    )


def _nodes() -> list[tuple[Node, str]]:
    return [(node, ago(node.started_at)) for node in leases.live_nodes().order_by("pk")]


def _fullest(tenants: list[Tenant]) -> list[Standing]:
    budgets = Budget.objects.filter(tenant__in=tenants).prefetch_related("tenant")
    ranked = sorted(standings(budgets), key=lambda each: -each.percent)
    named = [each.budget for n, each in enumerate(ranked) if n < MOST_BUDGETS or each.spent]
    prefetch_related_objects(named, "bot", "person")
    return ranked


def _work(scope: Scope, tenants: list[Tenant]) -> dict[str, Any]:
    running = Turn.objects.filter(state=Turn.State.RUNNING, session__tenant__in=tenants)
    turns = running.select_related("session__bot", "session__workspace").defer("prompt")
    approvals = Approval.objects.filter(state=Approval.State.PENDING, session__tenant__in=tenants)
    pairings = pairing.waiting().filter(policy__tenant__in=tenants).select_related("policy")
    return {
        "turn_count": running.count(),
        "turns": [
            (turn, scope.reads(turn.session.tenant_id), ago(turn.started_at))
            for turn in turns.order_by("pk")[:MOST]
        ],
        "waiting_count": approvals.count() + pairings.count(),
        "requests": requests.cards(scope, approvals),
        "pairings": [(p, scope.allows(roles.ADMIN, p)) for p in pairings.order_by("pk")[:MOST]],
    }


def _spending(tenants: list[Tenant]) -> dict[str, Any]:
    today = max(map(periods.today, tenants), default=timezone.localdate())
    days = reports.daily(tenants, today - timedelta(DAYS - 1), today)
    return {
        "spent_today": dollars(days[today].cost),
        "spent_lately": dollars(sum(day.cost for day in days.values())),
        "by_day": usage_charts.by_day(days),
    }
