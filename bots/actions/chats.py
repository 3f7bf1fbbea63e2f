from django.db import transaction

from access import audit
from access.audit import Actor
from bots.models import Chat
from botyard.core.errors import Refused


@transaction.atomic
def change_chat(actor: Actor, chat: Chat, fields: list[str]) -> None:
    """Store the named settings of `chat`. A new workspace applies from its next message."""
    tenant_id = chat.bot.tenant_id
    if chat.workspace and chat.workspace.tenant_id != tenant_id:
        raise Refused(f"{chat.workspace} belongs to another tenant; choose one of your own.")
    if fields:
        chat.save(update_fields=fields)
        detail = ", ".join(f"{name} {getattr(chat, name)}" for name in fields)
        audit.record(actor, tenant_id, "chat.changed", f"{chat} on {chat.bot}", detail)
