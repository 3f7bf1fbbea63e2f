from datetime import datetime, timedelta

from django.utils import timezone

from access.actions import allowlist
from bots import outbox
from bots.models import Bot
from bots.telegram.address import Address

KEY = "back"
# So that a crash loop says it once.
AT_MOST_EVERY = timedelta(minutes=10)
# A bot that is started later than this was paused or moved, not down.
WINDOW = timedelta(minutes=1)


def announce(bot: Bot, returned_at: datetime) -> None:
    """Tell a bot's owners that the service is back, if the bot was running before it went."""
    was_running = bot.polled_at and bot.polled_at < returned_at
    if not (bot.announce_return and was_running) or timezone.now() - returned_at > WINDOW:
        return
    if bot.outbox.filter(key=KEY, created_at__gt=returned_at - AT_MOST_EVERY).exists():
        return
    bot.outbox.filter(key=KEY).update(key="")
    for owner in allowlist.owners(bot.policy_id):
        outbox.say(
            bot.pk, Address(owner.telegram_id), "Botyard is back online.", key=KEY, silent=True
        )
