from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from access.audit import COMMAND_LINE
from access.lookup import by_name
from bots import status
from bots.actions import bots, invites, modes, receiving, setup, tokens
from bots.management import options as shared
from bots.models import Bot
from botyard.core import commands
from botyard.core.errors import Refused

MODES = {
    "pause": (Bot.Mode.PAUSED, "Stop receiving and sending."),
    "resume": (Bot.Mode.AWAKE, "Undo pause."),
    "sleep": (Bot.Mode.ASLEEP, "Keep its messages for later."),
    "wake": (Bot.Mode.AWAKE, "Undo sleep, and deliver what was kept."),
    "lock": (Bot.Mode.LOCKED, "End its agents and refuse all work."),
    "unlock": (Bot.Mode.AWAKE, "Undo lock."),
}


class Command(commands.Command):
    help = "Add, list and manage bots."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="Add a bot, with a workspace of the same name.")
        shared.add_workspace_options(add)
        add.add_argument(
            "--allow",
            type=int,
            action="append",
            default=[],
            metavar="ID",
            help="A Telegram user id. The first is an owner, and the rest are guests.",
        )
        verbs.add_parser("list", help="List the bots.")
        verbs.add_parser("remove", help="Remove a bot; its workspace stays.").add_argument("name")
        verbs.add_parser("token", help="Replace its token.").add_argument("name")
        invite = verbs.add_parser("invite", help="Print a link that pairs whoever opens it.")
        invite.add_argument("name")
        shared.add_role_option(invite)
        receive = verbs.add_parser("receive", help="Choose how it gets its updates.")
        receive.add_argument("name")
        receive.add_argument("way", choices=["polling", "webhook"])
        for verb, (_, description) in MODES.items():
            verbs.add_parser(verb, help=description).add_argument("name")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "add":
            self.stdout.write(setup.describe(_add(options)))
        elif verb == "list":
            self.table(status.COLUMNS, [status.row(bot) for bot in status.bots(Bot.objects.all())])
        else:
            self.stdout.write(_change(by_name(Bot.objects.all(), options["name"]), verb, options))


def _add(options: dict[str, Any]) -> Bot:
    workspace = shared.workspace_settings(options)
    identity = _identity()
    return setup.set_up_bot(
        COMMAND_LINE,
        options["tenant"],
        options["name"],
        identity,
        shared.api_keys(options),
        options["allow"],
        **workspace,
    )


def _change(bot: Bot, verb: str, options: dict[str, Any]) -> str:
    if verb == "invite":
        return invites.invite_link(COMMAND_LINE, bot, options["role"])
    if verb == "remove":
        bots.remove_bot(COMMAND_LINE, bot)
        return f"Removed bot {bot}. Its workspace is untouched."
    if verb == "receive":
        receiving.set_webhook(COMMAND_LINE, bot, wanted=options["way"] == "webhook")
        return f"Bot {bot} now receives by {options['way']}."
    if verb == "token":
        bots.replace_token(COMMAND_LINE, bot, _identity())
        return f"Replaced the token of bot {bot}."
    modes.set_mode(COMMAND_LINE, bot, MODES[verb][0], unlocking=verb == "unlock")
    return f"Bot {bot} is {bot.mode}."


def _identity() -> tokens.Identity:
    if token := settings.GIVEN_TOKEN or commands.ask_secret("Bot token from @BotFather"):
        return tokens.check(token)
    raise Refused("No bot token was given; set BOTYARD_TELEGRAM_TOKEN to the one from @BotFather.")
