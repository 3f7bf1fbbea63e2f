from argparse import ArgumentParser
from typing import Any

from access.audit import COMMAND_LINE
from access.lookup import by_name
from bots.actions import claims
from bots.models import Bot
from botyard.core import commands
from sessions.models import Workspace


class Command(commands.Command):
    help = "Send a bot's messages to a workspace, including any that were waiting."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("bot")
        parser.add_argument("workspace")
        parser.add_argument(
            "--fallback",
            action="store_true",
            help="Not now, but when a terminal lets go of the bot or stops answering.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        bot, name = by_name(Bot.objects.all(), options["bot"]), options["workspace"]
        # A bare name means the bot's own tenant's, if it has one.
        own = bot.tenant.workspaces.filter(name=name).first()
        workspace = own or by_name(Workspace.objects.all(), name)
        if options["fallback"]:
            claims.set_fallback(COMMAND_LINE, bot, workspace)
            self.stdout.write(f"Bot {bot} falls back to workspace {workspace}.")
            return
        claims.connect(COMMAND_LINE, bot, workspace)
        self.stdout.write(f"Bot {bot} is connected to workspace {workspace}.")
