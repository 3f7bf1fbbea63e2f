from celery import shared_task

from bots.models import VoiceJob
from bots.voice import hints
from botyard.core import leases
from botyard.core.db import db_from_thread
from botyard.core.doorbell import doorbell

QUEUE = "voice"


@shared_task
def transcribe(job_id: int) -> None:
    """Also takes an answer to speak. The node's `VoiceHost` then runs it, off Celery's threads."""
    if db_from_thread(leases.acquire, VoiceJob.objects.filter(pk=job_id)):
        doorbell.ring(hints.ACQUIRED)
