"""A message for a terminal waits in the inbox until the terminal acknowledges it.

So whoever holds the bot next, terminal or workspace, finds whatever was not acknowledged.
"""

from bots import outbox, watch
from bots.chat.intake import SPOKEN
from bots.chat.visit import Visit
from bots.models import Heard, Incoming, Terminal, VoiceJob
from bots.telegram.updates import Message
from bots.voice import hints
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from botyard.core.text import storable

MAX_UNREAD = 500


def take(visit: Visit, row: Incoming, terminal: Terminal) -> None:
    unread = visit.bot.inbox.filter(state=Incoming.State.WAITING, chat_id=row.chat_id)
    if unread.count() >= MAX_UNREAD:
        raise Refused(
            f"The {terminal} has {MAX_UNREAD} messages unread, so this one was not kept. "
            "Send it again once it has caught up."
        )
    row.state = Incoming.State.WAITING
    row.save(update_fields=["state"])
    if _needs_transcribing(visit, row):
        VoiceJob.objects.create(chat=visit.chat, incoming=row)
        doorbell.ring(hints.UNOWNED)
    watch.ring(watch.terminal(terminal.pk))
    if terminal.stale:
        _say_once_that_it_is_away(visit, terminal)


def pass_on(row: Incoming, words: str) -> bool:
    """Let a recording, and what came after it, through. False if it is no longer waiting."""
    if not Incoming.objects.filter(pk=row.pk, state=Incoming.State.WAITING).exists():
        return False
    Heard.objects.create(incoming=row, words=storable(words))
    for terminal in Terminal.objects.filter(claims__bot=row.bot_id):
        watch.ring(watch.terminal(terminal.pk))
    return True


def _needs_transcribing(visit: Visit, row: Incoming) -> bool:
    """A message comes here again whenever its bot changes hands."""
    file = visit.update.file if isinstance(visit.update, Message) else None
    if not (file and file.kind in SPOKEN):
        return False
    return not (row.voice_jobs.filter(turn=None).exists() or hasattr(row, "heard"))


def _say_once_that_it_is_away(visit: Visit, terminal: Terminal) -> None:
    key = f"stale:{terminal.pk}:{terminal.seen_at.timestamp()}"
    if visit.chat.address not in outbox.addresses_of(visit.bot.pk, key):
        visit.say(
            f"The {terminal} is not answering. Your messages are kept until it is back, "
            "or something else takes over.",
            key=key,
        )
