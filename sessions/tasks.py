from celery import shared_task

from botyard.core import leases
from botyard.core.doorbell import doorbell
from sessions.models import Session

QUEUE = "sessions"
ACQUIRED = "session.acquired"


def queue_for(host: str) -> str:
    return f"{QUEUE}.{host}" if host else QUEUE


@shared_task
def start_session(session_id: int) -> None:
    if leases.acquire(Session.objects.filter(pk=session_id)):
        doorbell.ring(ACQUIRED, session_id)
