from argparse import ArgumentParser
from decimal import Decimal, InvalidOperation
from typing import Any

from access.audit import COMMAND_LINE
from access.lookup import by_name, tenant_named
from bots.models import Bot
from botyard.core import commands
from botyard.core.errors import Refused
from botyard.core.text import printable
from sessions.ledger import actions
from sessions.ledger.amounts import dollars
from sessions.ledger.standings import DEFAULT_ALLOWANCE, standing, standings
from sessions.models import Budget


class Command(commands.Command):
    help = "Set, list or remove the budgets that stop model calls."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        setting = verbs.add_parser("set", help="add a budget, or change its limit")
        _add_scope(setting)
        limit = setting.add_mutually_exclusive_group(required=True)
        limit.add_argument("--usd", metavar="N", help="the limit in US dollars")
        limit.add_argument("--tokens", metavar="N", help="the limit in tokens of every kind")
        setting.add_argument("--per", choices=Budget.Period.values, required=True)

        verbs.add_parser("list", help="show what is used").add_argument("--tenant", metavar="T")

        removing = verbs.add_parser("remove", help="remove a budget")
        _add_scope(removing)
        removing.add_argument("--per", choices=Budget.Period.values, help="if there are several")
        removing.add_argument("--unit", choices=Budget.Unit.values, help="if there are several")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        {"set": self._set, "list": self._list, "remove": self._remove}[verb](options)

    def _set(self, options: dict[str, Any]) -> None:
        unit = Budget.Unit.TOKENS if options["usd"] is None else Budget.Unit.USD
        amount = _number(options[unit], unit)
        budget = actions.set_budget(
            COMMAND_LINE, amount=amount, unit=unit, per=options["per"], **_scope(options)
        )
        now = standing(budget)
        self.stdout.write(printable(f"Set the {budget} to {now.limit}."))
        self.stdout.write(f"{now.progress} is used. It resets on {now.resets}.")
        if now.spent:
            self.stdout.write("The model calls that it covers are stopped now.")

    def _list(self, options: dict[str, Any]) -> None:
        budgets = Budget.objects.select_related("tenant", "bot", "person").order_by("tenant", "pk")
        if options["tenant"] is not None:
            budgets = budgets.filter(tenant=tenant_named(options["tenant"]))
        lines = [
            (s.budget.tenant, s.budget, s.progress, f"{s.percent}%", s.resets)
            for s in standings(budgets)
        ]
        if lines:
            self.table(["TENANT", "BUDGET", "USED", "", "RESETS"], lines)
        else:
            self.stdout.write("No budgets are set; `botyard budget set` adds one.")
        self.stdout.write(
            "Where no allowance is set, each bot's autonomous turns stop at "
            f"{dollars(DEFAULT_ALLOWANCE)} a day."
        )

    def _remove(self, options: dict[str, Any]) -> None:
        chosen = {name: options[name] for name in ("per", "unit") if options[name]}
        match list(Budget.objects.filter(**_scope(options), **chosen)):
            case [budget]:
                actions.remove_budget(COMMAND_LINE, budget)
                self.stdout.write(printable(f"Removed the {budget}."))
            case []:
                raise Refused("There is no such budget; `botyard budget list` shows them.")
            case _:
                raise Refused("Several budgets match; say which with --per or --unit.")


def _add_scope(parser: ArgumentParser) -> None:
    parser.add_argument("--bot", metavar="NAME")
    parser.add_argument("--tenant", metavar="T", help="without --bot, all of its bots together")
    parser.add_argument("--person", metavar="ID", type=int, help="count only this Telegram id")
    parser.add_argument(
        "--autonomous", action="store_true", help="limit only the turns that no person started"
    )


def _scope(options: dict[str, Any]) -> dict[str, Any]:
    bots, bot, person = Bot.objects.all(), None, None
    if options["bot"] is None and options["tenant"] is None:
        raise Refused("Say whose budget it is, with --bot NAME or --tenant T.")
    if options["tenant"] is not None:
        tenant = tenant_named(options["tenant"])
        bots = bots.filter(tenant=tenant)
    if options["bot"] is not None:
        bot = by_name(bots, options["bot"])
        tenant = bot.tenant
    if options["person"] is not None:
        person = tenant.people.filter(telegram_id=options["person"]).first()
        if person is None:
            raise Refused(
                f"Tenant {tenant} knows nobody with the Telegram id {options['person']}; "
                "pair or allow them first."
            )
    return {"tenant": tenant, "bot": bot, "person": person, "autonomous": options["autonomous"]}


def _number(text: str, option: str) -> Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise Refused(f"--{option} takes a plain number, such as 20 or 1000000.")
    return number
