from argparse import ArgumentParser
from typing import Any

from access.actions import pairing
from access.audit import COMMAND_LINE
from bots.management.options import add_role_option
from botyard.core import commands
from botyard.core.text import printable


class Command(commands.Command):
    help = "Let in the person who was given this pairing code."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("code")
        add_role_option(parser)

    def handle(self, *args: Any, code: str, role: str, **options: Any) -> None:
        entry = pairing.approve(COMMAND_LINE, pairing.by_code(pairing.waiting(), code), role)
        self.stdout.write(printable(f"Paired {entry}."))
