"""Which session a chat is in, and asking it for a turn."""

from typing import Any

from django.db import transaction

from access.audit import Actor
from bots.chat.visit import Visit
from bots.models import Bot, Chat
from botyard.core.errors import Refused
from sessions.actions import sessions, turns
from sessions.models import Session, Turn, Workspace


def workspace_of(bot: Bot, chat: Chat) -> Workspace:
    if not bot.workspace:
        raise Refused("This bot is not connected to a workspace. Connect it in the admin.")
    return chat.workspace or bot.workspace


def current(bot: Bot, chat: Chat) -> Session:
    """The chat's session, opened if it has none in the workspace that it now reaches."""
    workspace = workspace_of(bot, chat)
    if chat.session and chat.session.workspace_id == workspace.pk:
        return chat.session
    chat.session = sessions.open_session(workspace, bot=bot, address=str(chat.address))
    chat.save(update_fields=["session"])
    return chat.session


@transaction.atomic
def leave(actor: Actor, chat: Chat) -> None:
    """End the chat's session. Its next message opens another."""
    if chat.session:
        sessions.kill(actor, chat.session)
        chat.session = None
        chat.save(update_fields=["session"])


def ask(visit: Visit, prompt: str, **fields: Any) -> Turn:
    """Queue a turn in the visitor's name, and acknowledge it if it has to wait."""
    extras = {**_threading(visit), **fields.pop("extras", {})}
    session = current(visit.bot, visit.chat)
    turn, ahead = turns.submit(
        session, prompt, Turn.Origin.CHAT, person=visit.person, extras=extras, **fields
    )
    running = any(each.state == Turn.State.RUNNING for each in ahead)
    continues_last = ahead and ahead[-1].state in Turn.WAITING and ahead[-1].not_before
    if running and not continues_last:
        visit.reply("Queued for the next turn. /stop interrupts this one.", silent=True)
    return turn


def _threading(visit: Visit) -> dict[str, Any]:
    mode = visit.bot.threading
    if mode == Bot.Threading.OFF or (mode == Bot.Threading.GROUPS and visit.chat.address.private):
        return {}
    return {"reply_to": visit.update.message_id, "reply_all": mode == Bot.Threading.ALL}
