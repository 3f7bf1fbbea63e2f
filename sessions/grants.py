"""What *Allow for this session* covers: one command, one file or one call, never a whole tool."""

import hashlib
import json

from sessions.agents.events import ToolCall, ToolKind
from sessions.models import Session

SCOPES = {
    "command": "this exact command",
    "file": "any change to this file",
    "call": "this exact call",
}


def for_call(session: Session, person_id: int | None, call: ToolCall) -> str:
    """Equal for two calls only if allowing one for the session allows the other."""
    scope, subject = "call", [call.name, call.detail or call.summary]
    if call.kind is ToolKind.SHELL:
        scope = "command"
    elif call.kind is ToolKind.EDIT and len(call.files) == 1:
        scope, subject = "file", []
    setting = [person_id, session.cwd, session.workspace.updated_at.isoformat()]
    digest = hashlib.sha256(
        json.dumps([setting, subject, sorted(call.files)]).encode()
    ).hexdigest()
    return f"{scope}:{digest}"


def describe(grant: str) -> str:
    return SCOPES[grant.partition(":")[0]]
