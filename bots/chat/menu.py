"""Keeps Telegram's command menu in step with the table of commands."""

import hashlib
import json

from django.db import transaction

from bots import outbox
from bots.chat.commands.table import COMMANDS
from bots.models import Bot


def publish(bot: Bot) -> None:
    menu = [{"command": each.name, "description": each.description} for each in COMMANDS.values()]
    digest = hashlib.sha256(json.dumps(menu).encode()).hexdigest()
    if digest != bot.menu_digest:
        with transaction.atomic():
            Bot.objects.filter(pk=bot.pk).update(menu_digest=digest)
            outbox.call(bot.pk, "setMyCommands", {"commands": menu})
