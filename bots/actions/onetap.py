"""Bots that are made in Telegram through a manager bot, with no token to copy.

Telegram says only which account made a bot. So that account first opens a secret link, which ties
it to one order, and so to one tenant. Nobody can claim another's bot by naming their id.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from access import audit
from access.audit import Actor
from access.models import Tenant
from access.secrets import digest, new_secret
from bots import outbox
from bots.actions import bots, setup, tokens
from bots.models import Bot, Manager, Order
from bots.telegram.address import Address
from bots.telegram.errors import Rejected, TelegramError
from bots.telegram.updates import ManagedBot
from botyard.core import chores
from botyard.core.errors import Refused

ORDER_LIFE = timedelta(hours=1)
PREFIX = "newbot_"


def appoint(actor: Actor, bot: Bot, *, shared: bool) -> None:
    """Asks Telegram, so call it outside any transaction."""
    if shared:
        actor.require_operator("share a manager bot with every tenant")
    if not tokens.describe(bot.token).get("can_manage_bots"):
        raise Refused(f"Turn on Bot Management Mode for @{bot.username} in @BotFather first.")
    with transaction.atomic():
        Manager.objects.update_or_create(bot=bot, defaults={"shared": shared})
        audit.record(actor, bot.tenant_id, "manager.appointed", bot, "shared" if shared else "")


@transaction.atomic
def dismiss(actor: Actor, bot: Bot) -> None:
    if Manager.objects.filter(bot=bot).delete()[0]:
        audit.record(actor, bot.tenant_id, "manager.dismissed", bot)


@transaction.atomic
def order(actor: Actor, tenant: Tenant, name: str) -> str:
    """Returns the link to open in Telegram."""
    usable = Manager.objects.filter(Q(bot__tenant=tenant) | Q(shared=True))
    if not (manager := usable.order_by("shared", "pk").first()):
        raise Refused("There is no manager bot yet; press Make manager on a bot's page.")
    bots.check_room(tenant, name)
    secret, secret_digest = new_secret()
    Order.objects.filter(bot=None, changes=0, expires_at__lte=timezone.now()).delete()
    manager.orders.create(
        tenant=tenant,
        name=name,
        ordered_by=actor.name,
        digest=secret_digest,
        expires_at=timezone.now() + ORDER_LIFE,
    )
    audit.record(actor, tenant.pk, "bot.ordered", name, f"through {manager}")
    return f"https://t.me/{manager.bot.username}?start={PREFIX}{secret}"


def _unmade(manager: Bot) -> QuerySet[Order]:
    return Order.objects.filter(
        manager__bot=manager, telegram_id=None, expires_at__gt=timezone.now()
    )


def take_up(manager: Bot, secret: str, account: int) -> Order | None:
    """Tie an order to the account that opened its link, in place of any earlier one."""
    found = _unmade(manager).filter(digest=digest(secret), creator=None).first()
    if found:
        _unmade(manager).filter(creator=account).delete()
        found.creator = account
        found.save(update_fields=["creator"])
    return found


def note(manager: Bot, news: ManagedBot) -> None:
    """A bot was made, or its token changed. One that changed hands is no longer followed."""
    known = Order.objects.filter(manager__bot=manager, telegram_id=news.bot_id)
    orders = known if known.exists() else _unmade(manager)
    if orders.filter(creator=news.sender.id).update(
        telegram_id=news.bot_id, username=news.username, changes=F("changes") + 1
    ):
        chores.hasten(fetch_tokens)


@chores.chore(every=timedelta(minutes=1))
def fetch_tokens() -> None:
    for due in Order.objects.filter(changes__gt=0).select_related("manager__bot"):
        manager = due.manager.bot
        try:
            token = tokens.ask(manager.token, "getManagedBotToken", {"user_id": due.telegram_id})
        except Rejected as error:
            _give_up(due, f"Telegram would not hand over its token ({error}).")
        except TelegramError as error:
            problem = f"Its token could not be fetched yet ({error})."
            Order.objects.filter(pk=due.pk).update(problem=problem)
        else:
            try:
                _fulfil(due, token)
            except Refused as refusal:
                _give_up(due, str(refusal))


@transaction.atomic
def _fulfil(due: Order, token: str) -> None:
    # If the token changed again meanwhile, this one is stale and another run is on its way.
    unchanged = Order.objects.filter(pk=due.pk, changes=due.changes, bot=due.bot_id)
    if not unchanged.update(changes=0, problem=""):
        return
    assert due.creator and due.telegram_id
    actor, identity = Actor(due.ordered_by), tokens.Identity(token, due.telegram_id, due.username)
    if due.bot:
        bots.replace_token(audit.BOTYARD, due.bot, identity)
        return
    bot = setup.set_up_bot(actor, due.tenant.name, due.name, identity, {}, allow=[due.creator])
    Order.objects.filter(pk=due.pk).update(bot=bot)
    _tell(due, f"@{bot.username} is ready, and you are its owner. Open it and send it a message.")


@transaction.atomic
def _give_up(due: Order, problem: str) -> None:
    if Order.objects.filter(pk=due.pk, changes=due.changes).update(changes=0, problem=problem):
        _tell(due, f"@{due.username} could not be set up. {problem}")


def _tell(due: Order, text: str) -> None:
    assert due.creator
    outbox.say(due.manager.bot_id, Address(due.creator), text)
