from sessions.models.sessions import Approval, Attachment, Errand, Session, Step, Turn
from sessions.models.usage import Budget, Price, Tally, Usage
from sessions.models.workspaces import Workspace

__all__ = [
    "Approval",
    "Attachment",
    "Budget",
    "Errand",
    "Price",
    "Session",
    "Step",
    "Tally",
    "Turn",
    "Usage",
    "Workspace",
]
