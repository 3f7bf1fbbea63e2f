from sessions.models.sessions import Approval, Attachment, Errand, Session, Step, Turn
from sessions.models.workspaces import Workspace

__all__ = ["Approval", "Attachment", "Errand", "Session", "Step", "Turn", "Workspace"]
