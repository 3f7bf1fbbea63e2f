"""A message for a terminal waits in the inbox until the terminal acknowledges it.

So whoever holds the bot next, terminal or workspace, finds whatever was not acknowledged.
"""

from bots import outbox, watch
from bots.chat.visit import Visit
from bots.models import Incoming, Terminal
from botyard.core.errors import Refused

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
    watch.ring(watch.terminal(terminal.pk))
    if terminal.stale:
        _say_once_that_it_is_away(visit, terminal)


def _say_once_that_it_is_away(visit: Visit, terminal: Terminal) -> None:
    key = f"stale:{terminal.pk}:{terminal.seen_at.timestamp()}"
    if visit.chat.address not in outbox.addresses_of(visit.bot.pk, key):
        visit.say(
            f"The {terminal} is not answering. Your messages are kept until it is back, "
            "or something else takes over.",
            key=key,
        )
