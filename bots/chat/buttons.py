"""Button presses. Their data comes from the client, so a handler trusts none of it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.db import transaction

from access import audit
from bots import outbox
from bots.chat.visit import Visit
from bots.models import Bot
from bots.telegram.updates import Press
from botyard.core.errors import Refused
from botyard.core.text import clip

Handler = TypeVar("Handler", bound=Callable[..., str])
"""Takes the visit and the button's arguments, and returns a short reply, or none."""

STALE = "That button no longer works."
LOCKED = "This bot is locked, and does no work until it is unlocked in the admin."


@dataclass(frozen=True, slots=True)
class Route:
    handler: Callable[..., str]
    owners_only: bool


_routes: dict[str, Route] = {}


def on_press(name: str, *, owners_only: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _routes[name] = Route(handler, owners_only)
        return handler

    return register


def press(visit: Visit, pressed: Press) -> None:
    name, *arguments = pressed.data.split(":")
    try:
        with transaction.atomic():
            reply = _dispatch(visit, name, arguments)
    except Refused as refusal:
        audit.record(visit.actor, visit.bot.tenant_id, "press.refused", visit.bot, refusal)
        answer(visit.bot.pk, pressed, str(refusal), alert=True)
    else:
        answer(visit.bot.pk, pressed, reply)


def _dispatch(visit: Visit, name: str, arguments: list[str]) -> str:
    if not (route := _routes.get(name)):
        return STALE
    if visit.bot.mode == Bot.Mode.LOCKED:
        raise Refused(LOCKED)
    if route.owners_only:
        visit.require_owner("answer this")
    # Each argument is converted to the type that the handler declares: `int` or `str`.
    parameters = list(inspect.signature(route.handler).parameters.values())[1:]
    try:
        values = [p.annotation(text) for p, text in zip(parameters, arguments, strict=True)]
    except ValueError:
        return STALE
    return route.handler(visit, *values)


def answer(bot_id: int, pressed: Press, text: str, *, alert: bool = False) -> None:
    params = {"callback_query_id": pressed.id, "text": clip(text, 200), "show_alert": alert}
    outbox.call(bot_id, "answerCallbackQuery", params)
