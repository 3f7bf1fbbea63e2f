"""`notify`, `ask` and `inbox` on the platform's own machine, where they need no token."""

import time
from argparse import ArgumentParser
from typing import Any

from django.db.models import QuerySet

from access.audit import COMMAND_LINE
from access.lookup import by_name
from bots import scripts
from bots.models import Bot
from botyard.core import commands
from botyard.remote import shapes
from botyard.remote.scripts import Script

# No hint reaches a command, so it looks again after this long.
POLL_SECONDS = 0.05


class Local:
    def notify(self, bot: str, text: str, file: shapes.File | None) -> shapes.Notified:
        return scripts.notify(COMMAND_LINE, by_name(Bot.objects.all(), bot), text, file)

    def ask(self, bot: str, text: str, new: bool) -> shapes.Asked:
        return scripts.ask(COMMAND_LINE, by_name(Bot.objects.all(), bot), text, new=new)

    def progress(self, turn: int, wait: float) -> shapes.Asked:
        time.sleep(min(wait, POLL_SECONDS))
        return scripts.progress(Bot.objects.all(), turn)

    def notes(self, bot: str, after: int, wait: float) -> list[shapes.Note]:
        time.sleep(min(wait, POLL_SECONDS))
        return scripts.notes(_bots(bot), after)

    def clear_notes(self, ids: list[int]) -> None:
        scripts.clear_notes(Bot.objects.all(), ids)


def _bots(name: str) -> QuerySet[Bot]:
    bots = Bot.objects.all()
    return bots.filter(pk=by_name(bots, name).pk) if name else bots


class ScriptCommand(commands.Command):
    script: Script

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.script.describe(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        self.script.run(Local(), options)
