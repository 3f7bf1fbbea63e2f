"""What scripts can do. The command line and the HTTP API both call these."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from access import audit
from access.actions import allowlist
from access.audit import Actor
from bots import outbox, watch
from bots.models import Bot, Note
from bots.telegram.address import NOWHERE, Address
from bots.telegram.rendering import compose
from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.text import storable
from botyard.remote import shapes
from sessions.actions import sessions, turns
from sessions.models import Turn
from sessions.signals import turn_ended

NOTES_AT_ONCE = 100


@transaction.atomic
def notify(actor: Actor, bot: Bot, text: str, file: shapes.File | None = None) -> shapes.Notified:
    if len(text) > shapes.MAX_TEXT:
        raise Refused(f"That is over {shapes.MAX_TEXT:,} characters; send it as a file instead.")
    if not (text.strip() or file):
        raise Refused("The text is empty; give something to send.")
    if not (owners := list(allowlist.owners(bot.policy_id))):
        raise Refused(f"{bot} has no owner to write to; pair with it first.")
    chunks = compose(storable(text))
    for owner in owners:
        outbox.send(bot.pk, Address(owner.telegram_id), chunks)
        if file:
            outbox.send_file(bot.pk, Address(owner.telegram_id), file.name, file.data)
    audit.record(actor, bot.tenant_id, "bot.notified", bot)
    delay = "" if _running("bots") else "No node is running, so it goes out when one starts."
    if bot.mode == Bot.Mode.PAUSED:
        delay = f"{bot} is paused, so it goes out when the bot is woken."
    return {"owners": len(owners), "delay": delay}


@transaction.atomic
def ask(actor: Actor, bot: Bot, text: str, *, new: bool = False) -> shapes.Asked:
    """Scripts share a session of their own, which no chat sees and no chat's work holds up."""
    if not text.strip():
        raise Refused("The text is empty; give something to ask.")
    if bot.mode != Bot.Mode.AWAKE:
        raise Refused(f"{bot} is {bot.mode}; wake or unlock it first.")
    if not bot.workspace:
        raise Refused(f"{bot} reaches {bot.holder or 'nothing'}; connect it to a workspace first.")
    if not _running("sessions"):
        raise Refused("No node is running to answer; start one with `botyard runbot`.")
    lock_row(Bot, bot.pk)
    earlier = bot.sessions.filter(workspace=bot.workspace, address=str(NOWHERE)).order_by("pk")
    if new or not (session := earlier.last()):
        session = sessions.open_session(bot.workspace, bot=bot, address=str(NOWHERE))
    turn, _ = turns.submit(session, text, Turn.Origin.API, quiet=True)
    audit.record(actor, bot.tenant_id, "bot.asked", bot, turn)
    return _asked(turn)


def progress(bots: QuerySet[Bot], turn_id: int) -> shapes.Asked:
    """Only of turns that a script started: reading a chat's takes another permission."""
    turn = Turn.objects.filter(pk=turn_id, origin=Turn.Origin.API, session__bot__in=bots).first()
    if turn is None:
        raise Refused(f"No script started a turn {turn_id}; use the id that asking returned.")
    if turn.state in Turn.OPEN and not _running("sessions"):
        raise Refused(f"The node stopped during turn {turn_id}; start it with `botyard runbot`.")
    return _asked(turn)


def notes(bots: QuerySet[Bot], after: int = 0) -> list[shapes.Note]:
    rows = Note.objects.filter(bot__in=bots, pk__gt=after).select_related("bot", "person")
    return [
        {
            "id": note.pk,
            "bot": note.bot.name,
            "user": note.person.name,
            "user_id": note.person.telegram_id,
            "owner": note.from_owner,
            "text": note.text,
            "sent_at": note.created_at.isoformat(timespec="seconds"),
        }
        for note in rows.defer("bot__token").order_by("pk")[:NOTES_AT_ONCE]
    ]


def clear_notes(bots: QuerySet[Bot], ids: list[int]) -> None:
    Note.objects.filter(bot__in=bots, pk__in=ids).delete()


@receiver(turn_ended)
def wake_the_asker(turn: Turn, **kwargs: Any) -> None:
    if turn.origin == Turn.Origin.API:
        watch.ring(watch.turn(turn.pk))


def _asked(turn: Turn) -> shapes.Asked:
    ended = turn.state not in Turn.OPEN
    return {
        "turn": turn.pk,
        "state": str(turn.state),
        "ended": ended,
        "answer": turn.answer() if ended else "",
        "notice": turn.notice,
    }


def _running(role: str) -> bool:
    return any(role in roles for roles in leases.live_nodes().values_list("roles", flat=True))
