"""How bots are doing, in a fixed number of queries however many there are."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from bots.models import Bot, Chat, Incoming, Outgoing
from botyard.core import leases
from sessions.models import Turn

COLUMNS = ("BOT", "USERNAME", "STATE", "CONNECTED TO", "TURNS", "WAITING", "UNSENT")


@dataclass(frozen=True, slots=True)
class BotStatus:
    id: int
    tenant: str
    name: str
    username: str
    state: str
    """Its mode if that is not awake; otherwise running, failing, or stopped if it has no node."""
    claim: str | None
    stale: bool
    """A terminal holds it, and is not answering."""
    polled_at: datetime | None
    turns: int
    waiting: int
    unsent: int
    problems: list[str]


def bots(rows: QuerySet[Bot]) -> list[BotStatus]:
    live = set(leases.live_nodes().values_list("pk", flat=True))
    turns = Counter(
        Turn.objects.filter(state=Turn.State.RUNNING).values_list("session__bot", flat=True)
    )
    kept = Incoming.objects.filter(state__in=[Incoming.State.WAITING, Incoming.State.HELD])
    waiting = Counter(kept.values_list("bot", flat=True))
    pending = Outgoing.objects.filter(state__in=[Outgoing.State.PENDING, Outgoing.State.PARKED])
    unsent = Counter(pending.values_list("bot", flat=True))
    closed = defaultdict(list)
    for chat in Chat.objects.filter(bot__in=rows).exclude(problem=""):
        closed[chat.bot_id].append(f"Chat {chat}: {chat.problem}")
    rows = rows.select_related("tenant", "claim__workspace", "claim__terminal")
    rows = rows.order_by("tenant__name", "name")
    return [
        BotStatus(
            id=bot.pk,
            tenant=bot.tenant.name,
            name=bot.name,
            username=bot.username,
            state=state_of(bot, live),
            claim=str(bot.holder) if bot.holder else None,
            stale=bool(bot.terminal and bot.terminal.stale),
            polled_at=bot.polled_at,
            turns=turns[bot.pk],
            waiting=waiting[bot.pk],
            unsent=unsent[bot.pk],
            problems=[*filter(None, [bot.problem]), *closed[bot.pk]],
        )
        for bot in rows.defer("token", "claim__workspace__variables")
    ]


def state_of(bot: Bot, live_node_ids: set[int]) -> str:
    if bot.mode != Bot.Mode.AWAKE:
        return bot.mode
    if bot.node_id not in live_node_ids:
        return "stopped"
    return "failing" if bot.problem else "running"


def row(bot: BotStatus) -> list[object]:
    name, claim = f"{bot.tenant}/{bot.name}", bot.claim or "(released)"
    return [name, f"@{bot.username}", bot.state, claim, bot.turns, bot.waiting, bot.unsent]
