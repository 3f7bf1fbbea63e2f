import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from access import audit
from access.audit import Actor
from bots.chat.errands import Runner
from bots.chat.files import sending
from bots.email import letters, transport
from bots.models import Mailer
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.models import Session

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def _set_up(session: Session) -> bool:
    return bool(session.bot_id) and Mailer.objects.filter(tenant=session.tenant_id).exists()


@extensions.tool(
    "Send a plain-text email, once an owner approves it. `to` and `cc` are bare addresses, and "
    "`attachments` are paths of files in the workspace, 20 MB in all.",
    {
        "properties": {
            "to": _TEXTS,
            "cc": _TEXTS,
            "subject": _TEXT,
            "body": _TEXT,
            "attachments": _TEXTS,
        },
        "required": ["to", "subject", "body"],
    },
    offered=_set_up,
)
async def send_email(runner: Runner, arguments: Mapping[str, Any]) -> str:
    session = runner.session
    letter = await asyncio.to_thread(letters.compose, arguments, partial(sending.read, session))
    recipients = ", ".join(letter.to + letter.cc)
    # It carries no grant, so it cannot be allowed for a whole session.
    decision = await runner.overseer.request(
        tool="send_email", summary=f"Email {recipients}", detail=letter.preview()
    )
    if not decision.allowed:
        raise Refused(decision.message)
    if not (mailer := await db_patiently(Mailer.objects.filter(tenant=session.tenant_id).first)):
        raise Refused("Email is no longer set up for this tenant.")
    agent = Actor(f"The agent of {session}")
    await db_patiently(audit.record, agent, session.tenant_id, "email.sending", mailer, recipients)
    await asyncio.to_thread(transport.send, mailer, letter)
    return f"Sent to {recipients}."
