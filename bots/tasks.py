from celery import shared_task

from bots import hints
from bots.models import Bot
from botyard.core import leases
from botyard.core.doorbell import doorbell

QUEUE = "bots"


@shared_task
def adopt_bot(bot_id: int) -> None:
    if leases.acquire(Bot.objects.filter(pk=bot_id).exclude(mode=Bot.Mode.PAUSED)):
        doorbell.ring(hints.CHANGED, bot_id)
