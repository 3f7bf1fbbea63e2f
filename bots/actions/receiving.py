"""Choosing how a bot receives its updates."""

import logging

from django.conf import settings
from django.db import transaction

from access import audit
from access.audit import Actor
from bots.actions import tokens
from bots.actions.modes import restart
from bots.models import Bot
from bots.telegram.errors import TelegramError, Unauthorized
from botyard.core.errors import Refused

NO_ADDRESS = (
    "A webhook needs an https:// address that Telegram can reach; "
    "whoever runs this service can set BOTYARD_PUBLIC_URL on every node."
)

logger = logging.getLogger(__name__)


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


def take_webhook_down(actor: Actor, removed: Bot) -> None:
    """Asks Telegram, so call it outside any transaction. Another program's webhook is left."""
    try:
        url = tokens.ask(removed.token, "getWebhookInfo", {}).get("url", "")
        # A command that runs without the public address knows only how ours ends.
        if url.endswith(removed.webhook_url):
            tokens.ask(removed.token, "deleteWebhook", {})
    except Unauthorized:
        pass  # Whoever holds its new token decides how it receives.
    except TelegramError as error:
        advice = f"{error}. Call Telegram's deleteWebhook before polling with its token."
        logger.warning("The webhook of %s is still set: %s", removed, advice)
        audit.record(actor, removed.tenant_id, "bot.webhook_left", removed, advice)
