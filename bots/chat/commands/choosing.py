"""Commands whose argument can be typed, or picked with a button."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from access.audit import Actor
from bots import outbox
from bots.actions.chats import change_chat
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Chat
from botyard.core.errors import Refused

Handler = Callable[[Visit, str], None]

MAX_DATA = 64
MAX_BUTTONS = 40


def chooser(name: str, *, owners_only: bool = False) -> Callable[[Handler], Handler]:
    """A press on one of its `choices` runs the command with that value."""

    def register(handler: Handler) -> Handler:
        @buttons.on_press(name, owners_only=owners_only)
        def pressed(visit: Visit, value: str) -> str:
            buttons.remove(visit)
            handler(visit, value)
            return ""

        return handler

    return register


def choices(name: str, labels: Mapping[str, str]) -> outbox.Keyboard:
    """A value that a button cannot carry is left out, and can still be typed."""
    offered = [
        outbox.button(label, name, value) for value, label in labels.items() if ":" not in value
    ]
    fitting = [each for each in offered if len(each.data.encode()) <= MAX_DATA][:MAX_BUTTONS]
    return [fitting[start : start + 2] for start in range(0, len(fitting), 2)]


def pick(visit: Visit, name: str, argument: str, values: Iterable[str], now: str) -> str:
    """The value that was typed. With none, it shows the choices and returns ""."""
    known = {value.lower(): value for value in values}
    if not (typed := argument.strip().lower()):
        visit.say(now, buttons=choices(name, {value: value for value in known.values()}))
        return ""
    if typed not in known:
        raise Refused(f"Choose one of: {', '.join(known.values())}.")
    return known[typed]


def keep(actor: Actor, chat: Chat, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(chat, name, value)
    change_chat(actor, chat, list(fields))
