"""The doorbell topics of this app."""

from botyard.core.doorbell import doorbell
from sessions.models import Session

WORK = "session.work"
"""A session's id: a turn is ready."""
ERRAND = "session.errand"
"""A session's id: an errand is waiting."""
UNOWNED = "session.unowned"
"""A session's id and its workspace's host: it has work, and no node."""
STOP = "session.stop"
"""A session's id and the ids of turns to interrupt."""
DECIDED = "session.decided"
"""A session's id: one of its approvals was answered."""
PREVIEW = "session.preview"
"""A bot's id, an address, a turn's extras, a step's key and its text so far, if there is any."""


def ring(session: Session, topic: str = WORK) -> None:
    if session.node_id:
        doorbell.ring(topic, session.pk)
    else:
        doorbell.ring(UNOWNED, session.pk, session.workspace.host)
