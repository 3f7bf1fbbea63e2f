from typing import Any

from sessions import hints
from sessions.models import Errand, Session


def send_errand(session: Session, name: str, /, **arguments: Any) -> None:
    """Have the session's node run the errand registered under this name."""
    Errand.objects.create(session=session, name=name, arguments=arguments)
    hints.ring(session, hints.ERRAND)
