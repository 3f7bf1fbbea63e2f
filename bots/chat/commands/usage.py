from bots.chat.visit import Visit
from bots.telegram.rendering import Part, bold
from botyard.core.text import count
from sessions.ledger import periods, reports
from sessions.ledger.amounts import dollars
from sessions.ledger.reports import Totals
from sessions.ledger.standings import Standing, covering, standings
from sessions.models import Usage


def usage(visit: Visit, argument: str) -> None:
    """An owner sees the whole bot's spending, and a guest only their own."""
    title = "This bot's usage" if visit.is_owner else "Your usage"
    parts: list[Part] = [bold(title)]
    for span, totals in _spending(visit).items():
        parts.append(f"\n{span}: {dollars(totals.cost)}, {count(totals.tokens, 'token')}")
    if budgets := _budgets(visit):
        parts += ["\n\n", bold("Budgets")]
    for each in budgets:
        state = "spent" if each.spent else f"{each.percent}%"
        parts.append(f"\nThe {each.budget}: {each.progress} ({state}). Resets on {each.resets}.")
    visit.say(*parts)


def _spending(visit: Visit) -> dict[str, Totals]:
    tenant, person_id = visit.bot.tenant, None if visit.is_owner else visit.person.pk
    today = periods.today(tenant)
    days = reports.daily(
        [tenant], today.replace(day=1), today, bot_id=visit.bot.pk, person_id=person_id
    )
    spans = {"Today": days[today], "This month": Totals.of(days.values())}
    if not visit.chat.session_id:
        return spans
    calls = Usage.objects.filter(session=visit.chat.session_id)
    mine = calls.filter(person=person_id) if person_id else calls
    return {"This session": reports.total(mine), **spans}


def _budgets(visit: Visit) -> list[Standing]:
    budgets = covering(visit.bot.tenant_id, visit.bot.pk, visit.person.pk, autonomous=True)
    found = standings(budget for budget in budgets if visit.is_owner or budget.person_id)
    # The default allowance is worth a line only once something has drawn on it.
    return [each for each in found if each.budget.pk or each.used]
