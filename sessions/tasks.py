from celery import shared_task

from botyard.core.db import db_from_thread
from botyard.core.doorbell import doorbell
from sessions.runtime import admission

QUEUE = "sessions"
ACQUIRED = "session.acquired"


def queue_for(host: str) -> str:
    return f"{QUEUE}.{host}" if host else QUEUE


@shared_task
def start_session(session_id: int) -> None:
    """A node that is full declines, and another's sweep finds the session."""
    if db_from_thread(admission.admit, [session_id]):
        doorbell.ring(ACQUIRED, session_id)
