"""What a terminal may ask for over its socket."""

from dataclasses import asdict
from typing import Any

from django.db import transaction

from access.audit import Actor
from bots import status
from bots.actions import claims
from bots.api.auth import bot_of
from bots.models import Bot, Terminal
from bots.terminals import deliveries, permissions, presence
from botyard.core.errors import Refused
from botyard.remote import wire
from botyard.remote.shapes import BAD_TOKEN


@transaction.atomic
def perform(terminal: Terminal, call: wire.Call) -> Any:
    if not presence.still_here(terminal):
        raise Refused(BAD_TOKEN)
    match call:
        case wire.Connect():
            return _connect(terminal, call)
        case wire.Disconnect():
            return _disconnect(terminal, call)
        case wire.Status():
            rows = status.bots(terminal.token.tenant.bots.all())
            return [asdict(row) for row in rows]
        case wire.Acknowledge():
            deliveries.acknowledge(terminal, call.ids)
        case wire.Permission():
            permissions.relay(terminal, call.bot, call.request_id, call.tool, call.detail)
    return None


def _connect(terminal: Terminal, call: wire.Connect) -> dict[str, str]:
    bot = bot_of(terminal.token, call.bot)
    if call.label.strip():
        presence.relabel(terminal, call.label)
    claims.hold(Actor(str(terminal.token)), bot, terminal)
    return {"bot": bot.name, "username": bot.username, "label": terminal.label}


def _disconnect(terminal: Terminal, call: wire.Disconnect) -> list[str]:
    held = Bot.objects.filter(claim__terminal=terminal)
    bots = [bot_of(terminal.token, call.bot)] if call.bot else list(held)
    actor = Actor(str(terminal.token))
    return [bot.name for bot in bots if claims.hand_back(actor, bot, terminal)]
