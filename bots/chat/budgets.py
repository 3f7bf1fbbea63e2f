"""Tells a bot's owners that a budget has stopped its work in some other chat."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from access.actions import allowlist
from access.models import Person
from bots import outbox
from bots.models import Bot
from bots.telegram.address import Address
from sessions.ledger.standings import covering, standings
from sessions.models import Turn
from sessions.signals import turn_ended


@receiver(turn_ended)
def tell_owners(turn: Turn, **kwargs: Any) -> None:
    if turn.state != Turn.State.FAILED or not (bot := turn.session.bot):
        return
    budgets = covering(bot.tenant_id, bot.pk, turn.person_id, autonomous=turn.autonomous)
    named = [budget for budget in budgets if turn.notice.startswith(f"The {budget} is ")]
    for spent in (each for each in standings(named) if each.spent):
        # Once a period, and again if it was raised and is spent again.
        key = f"spent:{spent.budget.pk}:{spent.since}:{spent.budget.amount}"
        if not outbox.addresses_of(bot.pk, key):
            for owner in _unaware(bot, [turn.notice, spent.refusal()]):
                text = f"A turn in another chat was refused. {spent.refusal()}"
                outbox.say(bot.pk, Address(owner.telegram_id), text, key=key)


def _unaware(bot: Bot, notices: list[str]) -> QuerySet[Person]:
    """The owners who have had none of these in a chat of their own."""
    alike = Turn.objects.filter(session__bot=bot, state=Turn.State.FAILED, notice__in=notices)
    aware = map(Address.parse, alike.values_list("session__address", flat=True).distinct())
    return allowlist.owners(bot.policy_id).exclude(telegram_id__in=[to.chat_id for to in aware])
