"""What is wrong with a fleet, each with the page that puts it right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from access.actions import pairing
from access.admin.display import admin_url
from access.models import Allowed, Credential
from bots.models import Bot
from bots.status import BotStatus
from botyard.core.text import count
from sessions.ledger.standings import Standing
from sessions.models.workspaces import PROVIDERS

CROWD = 20
"""Strangers still owed a code, at which a newcomer would notice the wait."""


@dataclass(frozen=True, slots=True)
class Problem:
    subject: str
    text: str
    fix: str
    page: int | str
    """A bot's id or a URL. Only the few that are shown have theirs worked out."""

    @property
    def url(self) -> str:
        return self.page if isinstance(self.page, str) else admin_url(Bot(pk=self.page))


def of_bots(
    rows: QuerySet[Bot], statuses: Sequence[BotStatus], *, mixed: bool = False
) -> Iterator[Problem]:
    """`mixed` puts the tenant before each name."""
    owners = Allowed.objects.filter(policy__bot__in=rows, role=Allowed.Role.OWNER)
    owned = set(owners.values_list("policy__bot", flat=True))
    untold = pairing.untold().filter(policy__bot__in=rows).values_list("policy__bot")
    crowds = dict(untold.annotate(Count("pk")))
    for bot in statuses:
        for text, fix in _troubles(bot, crowds.get(bot.id, 0), owned=bot.id in owned):
            yield Problem(f"{bot.tenant}/{bot.name}" if mixed else bot.name, text, fix, bot.id)


def _troubles(bot: BotStatus, crowd: int, *, owned: bool) -> Iterator[tuple[str, str]]:
    for text in bot.problems:
        yield text, "Open the bot"
    if bot.stale:
        yield "Its terminal is not answering, and still holds it.", "Move it"
    if crowd >= CROWD:
        text = f"{crowd:,} strangers are waiting for a code. An invite link skips the queue."
        yield text, "Make one"
    if bot.state == Bot.Mode.LOCKED:
        yield "It is locked, and refuses every message.", "Unlock it"
    elif bot.state == "stopped":
        yield "No node has picked it up yet. If that lasts, start botyard runbot.", "Open the bot"
    elif bot.waiting and not bot.claim:
        yield f"It is released, with {count(bot.waiting, 'message')} waiting.", "Connect it"
    elif not owned and bot.state == "running":
        yield "It has no owner, so nobody can approve its requests in Telegram.", "Invite one"


def of_keys(rows: QuerySet[Bot]) -> Iterator[Problem]:
    keys = set(Credential.objects.values_list("tenant", "provider"))
    keyed = rows.filter(claim__workspace__own_login=False).order_by()
    needs = keyed.values_list("tenant", "tenant__name", "claim__workspace__agent").distinct()
    for tenant_id, name, agent in needs:
        if (tenant_id, provider := PROVIDERS[agent]) not in keys:
            text = (
                f"There is no {Credential.Provider(provider).label} key, so no agent can answer."
            )
            url = f"{admin_url(Credential, 'add')}?tenant={tenant_id}&provider={provider}"
            yield Problem(name, text, "Add a key", url)


def of_budgets(standings: Sequence[Standing]) -> Iterator[Problem]:
    for each in standings:
        if each.spent:
            text = f"The {each.budget} is spent, until {each.resets}."
            yield Problem(each.budget.tenant.name, text, "Raise it", admin_url(each.budget))
