"""Choosing how a bot receives its updates."""

from django.conf import settings
from django.db import transaction

from access.audit import Actor
from bots.actions.modes import restart
from bots.models import Bot
from botyard.core.errors import Refused

NO_ADDRESS = (
    "A webhook needs an https:// address that Telegram can reach; "
    "whoever runs this service can set BOTYARD_PUBLIC_URL on every node."
)


def webhooks_possible() -> bool:
    """A Bot API server of the operator's own also posts to plain HTTP."""
    self_hosted = settings.TELEGRAM_URL != "https://api.telegram.org"
    return bool(settings.PUBLIC_URL.startswith("http" if self_hosted else "https://"))


@transaction.atomic
def set_webhook(actor: Actor, bot: Bot, *, wanted: bool) -> None:
    """The bot's node tells Telegram, which keeps every update until one way has stored it."""
    if wanted and not webhooks_possible():
        raise Refused(NO_ADDRESS)
    bot.webhook = wanted
    bot.save(update_fields=["webhook"])
    restart(actor, bot, "bot.webhook" if wanted else "bot.polling")
