"""Which session a chat is in, and asking it for a turn."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from access import audit
from access.audit import Actor
from bots import outbox
from bots.chat import summaries
from bots.chat.visit import Visit
from bots.models import Bot, Chat
from bots.telegram.address import Address
from bots.telegram.updates import Message
from botyard.core.errors import Refused
from botyard.core.prepared import Prepared
from botyard.core.text import count
from sessions.actions import sessions, turns
from sessions.models import Session, Turn, Workspace


def _at(bot_id: int, chat_id: int, thread_id: int) -> QuerySet[Chat]:
    return Chat.objects.filter(bot=bot_id, chat_id=chat_id, thread_id=thread_id)


_chat_at = Prepared(_at)
chat_with_session = Prepared(lambda *place: _at(*place).select_related("session"))


def chat_of(session: Session) -> Chat | None:
    """Where a session's output goes. The chat may since have moved on to another session."""
    if session.bot_id and not (chat := _chat_for(session)):
        # Its group may have become a supergroup, with a new id, since the session was read.
        session.refresh_from_db(fields=["bot", "address"])
        chat = _chat_for(session)
    return chat if session.bot_id else None


def _chat_for(session: Session) -> Chat | None:
    return _chat_at.first(session.bot_id or 0, *Address.parse(session.address))


def _refuse_for_a_terminal(bot: Bot) -> None:
    if bot.terminal:
        raise Refused(f"This bot reaches the {bot.terminal}. Do that there, or ask in a message.")


def workspace_of(bot: Bot, chat: Chat) -> Workspace:
    _refuse_for_a_terminal(bot)
    if not bot.workspace:
        raise Refused("This bot is not connected to a workspace. Connect it in the admin.")
    return chat.workspace or bot.workspace


def current(bot: Bot, chat: Chat) -> Session:
    """The chat's session, opened if it has none in the workspace that it now reaches."""
    workspace = workspace_of(bot, chat)
    if chat.session and chat.session.workspace_id == workspace.pk:
        return chat.session
    agent = chat.agent or workspace.agent
    # A model's name means something only to the agent that it was chosen for.
    tuning = {"model": chat.model, "effort": chat.effort} if chat.agent else {}
    chat.session = sessions.open_session(
        workspace,
        bot=bot,
        address=str(chat.address),
        agent=agent,
        instructions=summaries.instructions_of(chat),
        **tuning,
    )
    chat.save(update_fields=["session"])
    return chat.session


def started(visit: Visit) -> Session:
    """The current session, for commands that mean nothing before its first turn."""
    _refuse_for_a_terminal(visit.bot)
    session = visit.chat.session
    if session is None or not session.turns.exists():
        raise Refused("This session has no turns yet. Send a message first, or /resume another.")
    return session


@transaction.atomic
def leave(actor: Actor, bot: Bot, chat: Chat) -> None:
    """End the chat's session. Its next message opens another."""
    if session := chat.session:
        sessions.kill(actor, session)
        if bot.memory and session.conversation:
            summaries.remember(chat, session)
        chat.session = None
        chat.save(update_fields=["session"])


def ask(visit: Visit, prompt: str, **fields: Any) -> Turn:
    """Queue a turn in the visitor's name, and acknowledge it."""
    retire_if_idle(visit.bot, visit.chat)
    turn, ahead = turns.submit(
        current(visit.bot, visit.chat),
        prompt,
        Turn.Origin.CHAT,
        person=visit.person,
        preamble=_speaker(visit),
        extras=_threading(visit),
        **fields,
    )
    if visit.bot.ack_reaction and isinstance(visit.update, Message):
        reaction = [{"type": "emoji", "emoji": visit.bot.ack_reaction}]
        target = {"chat_id": visit.chat.chat_id, "message_id": visit.update.message_id}
        outbox.call(visit.bot.pk, "setMessageReaction", {**target, "reaction": reaction})
    running = any(each.state == Turn.State.RUNNING and not each.stopping for each in ahead)
    if running and not _gathering(ahead[-1]):
        visit.reply("Queued for the next turn. /stop interrupts this one.", silent=True)
    return turn


def _gathering(turn: Turn) -> bool:
    """Whether it still waits for the rest of an album or a paste, which need no word each."""
    more_until = turn.not_before if turn.state in Turn.WAITING else None
    return bool(more_until and more_until > timezone.now())


def retire_if_idle(bot: Bot, chat: Chat) -> None:
    session, hours = chat.session, bot.fresh_after_hours
    if not (session and hours and session.conversation) or session.background:
        return
    if timezone.now() - session.active_at > timedelta(hours=hours) and not turns.unfinished(
        session.pk
    ):
        leave(audit.BOTYARD, bot, chat)
        text = f"This is a new session, after over {count(hours, 'idle hour')}. /resume goes back."
        outbox.say(bot.pk, chat.address, text, silent=True)


def _speaker(visit: Visit) -> str:
    if visit.is_owner and visit.chat.address.private:
        return ""
    role = "an owner" if visit.is_owner else "a guest"
    return f"[From {visit.person.name!r}, Telegram id {visit.person.telegram_id}, {role}]"


def _threading(visit: Visit) -> dict[str, Any]:
    mode = visit.bot.threading
    if mode == Bot.Threading.OFF or (mode == Bot.Threading.GROUPS and visit.chat.address.private):
        return {}
    return {"reply_to": visit.update.message_id, "reply_all": mode == Bot.Threading.ALL}
