"""Keeps Telegram's command menu in step with the table of commands."""

import hashlib
import json
from itertools import islice

from django.db import transaction

from bots import outbox
from bots.models import Bot

# Telegram takes 100, but refuses a menu whose text is long before that.
MAX_COMMANDS = 80
MAX_DESCRIPTION = 50


def publish(bot: Bot) -> None:
    from bots.chat.commands.table import COMMANDS  # The table's own commands call this module.

    entries = {name: command.description for name, command in COMMANDS.items()}
    entries |= {name: text or name for name, text in bot.skills if name not in COMMANDS}
    menu = [
        {"command": name, "description": text[:MAX_DESCRIPTION]}
        for name, text in islice(entries.items(), MAX_COMMANDS)
    ]
    digest = hashlib.sha256(json.dumps(menu).encode()).hexdigest()
    if digest != bot.menu_digest:
        with transaction.atomic():
            if Bot.objects.filter(pk=bot.pk).update(menu_digest=digest):
                outbox.call(bot.pk, "setMyCommands", {"commands": menu})


def offer_skills(bot_id: int, skills: dict[str, str]) -> None:
    bots = Bot.objects.filter(pk=bot_id)
    bots.update(skills=list(skills.items())[:MAX_COMMANDS])
    for bot in bots:
        publish(bot)
