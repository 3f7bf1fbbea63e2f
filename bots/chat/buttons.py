"""Button presses. Their data comes from the client, so a handler trusts none of it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.utils import timezone

from access import audit
from bots import outbox
from bots.chat.visit import Visit
from bots.models import Bot
from bots.telegram.updates import Press
from botyard.core.errors import Refused
from botyard.core.text import clip
from sessions.models import Turn

Handler = TypeVar("Handler", bound=Callable[..., str])
"""Takes the visit and the button's arguments, and returns a short reply, or none."""

OUTSIDERS_AN_HOUR = 30
_OUTSIDER = "outsider"

STALE = "That button no longer works."
ASLEEP = "This bot is asleep. Press this again once it has been woken in the admin."
LOCKED = "This bot is locked, and does no work until it is unlocked in the admin."


@dataclass(frozen=True, slots=True)
class Route:
    handler: Callable[..., str]
    owners_only: bool
    while_asleep: bool
    """It starts no new work."""


_routes: dict[str, Route] = {}


def on_press(
    name: str, *, owners_only: bool = False, while_asleep: bool = False
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _routes[name] = Route(handler, owners_only, while_asleep)
        return handler

    return register


def press(visit: Visit, pressed: Press) -> None:
    name, *arguments = pressed.data.split(":")
    try:
        with transaction.atomic():
            reply = _dispatch(visit, name, arguments)
    except Refused as refusal:
        audit.record(visit.actor, visit.bot.tenant_id, "press.refused", visit.bot, refusal)
        _answer(visit.bot.pk, pressed, str(refusal), alert=True)
    else:
        _answer(visit.bot.pk, pressed, reply)


def _dispatch(visit: Visit, name: str, arguments: list[str]) -> str:
    if not (route := _routes.get(name)):
        return STALE
    if visit.bot.mode == Bot.Mode.LOCKED:
        raise Refused(LOCKED)
    if visit.bot.mode == Bot.Mode.ASLEEP and not route.while_asleep:
        raise Refused(ASLEEP)
    if route.owners_only:
        visit.require_owner("answer this")
    # Each argument is converted to the type that the handler declares: `int` or `str`.
    parameters = list(inspect.signature(route.handler).parameters.values())[1:]
    try:
        values = [p.annotation(text) for p, text in zip(parameters, arguments, strict=True)]
    except ValueError:
        return STALE
    return route.handler(visit, *values)


def turn_away(bot: Bot, pressed: Press) -> None:
    """Anyone can press, so only so many are answered, and they cannot fill the outbox."""
    lately = bot.outbox.filter(key=_OUTSIDER, created_at__gt=timezone.now() - timedelta(hours=1))
    if lately.count() < OUTSIDERS_AN_HOUR:
        _answer(bot.pk, pressed, "You are not allowed to use this bot.", key=_OUTSIDER)


def _answer(bot_id: int, pressed: Press, text: str, *, alert: bool = False, key: str = "") -> None:
    params = {"callback_query_id": pressed.id, "text": clip(text, 200), "show_alert": alert}
    outbox.call(bot_id, "answerCallbackQuery", params, key=key)


def turn_of(visit: Visit, turn_id: int) -> Turn:
    """The turn that a button names, if it is in this chat's current session."""
    if turn := Turn.objects.filter(session=visit.chat.session_id, pk=turn_id).first():
        return turn
    raise Refused("That belongs to another session. /resume goes back to it.")


def once(visit: Visit, turn_id: int, mark: str) -> Turn:
    """Like `turn_of`, for a button that works only the first time."""
    turn = turn_of(visit, turn_id)
    if turn.extras.get(mark):
        raise Refused("That was already done.")
    turn.extras[mark] = True
    turn.save(update_fields=["extras"])
    return turn


def remove(visit: Visit) -> None:
    """Take the buttons off the message that was pressed."""
    target = {"chat_id": visit.chat.chat_id, "message_id": visit.update.message_id}
    outbox.call(visit.bot.pk, "editMessageReplyMarkup", target)
