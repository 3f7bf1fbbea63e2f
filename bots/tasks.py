from celery import shared_task

from bots import hints
from bots.runtime import shares
from botyard.core.db import db_from_thread
from botyard.core.doorbell import doorbell

QUEUE = "bots"


@shared_task
def adopt_bot(bot_id: int) -> None:
    """A node that has its share declines, and another's sweep finds the bot."""
    if db_from_thread(shares.adopt, bot_id):
        doorbell.ring(hints.CHANGED, bot_id)
