from argparse import ArgumentParser
from typing import Any

from access.audit import COMMAND_LINE
from access.lookup import by_name
from bots.actions import claims
from bots.models import Bot
from botyard.core import commands


class Command(commands.Command):
    help = "Disconnect a bot. Its messages wait for the next connect."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("bot")

    def handle(self, *args: Any, **options: Any) -> None:
        bot = by_name(Bot.objects.all(), options["bot"])
        claims.release(COMMAND_LINE, bot)
        self.stdout.write(f"Bot {bot} is released. Its messages wait for the next connect.")
