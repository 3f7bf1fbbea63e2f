import fcntl
import os

from django.conf import settings

from botyard.core.errors import Refused


def lock_home(advice: str) -> int:
    """Keep other nodes off this home until the descriptor is closed, or the process ends."""
    lock = os.open(settings.HOME / "node.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise Refused(f"Botyard is already running on {settings.HOME}; {advice}.") from None
    return lock
