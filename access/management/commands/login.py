from argparse import ArgumentParser
from typing import Any

from access.actions import signin
from access.audit import COMMAND_LINE
from botyard.core import commands


class Command(commands.Command):
    help = "Print a link that signs in to the admin, once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="the operator, unless given")
        parser.add_argument(
            "--reset-two-step", action="store_true", help="also forget the user's authenticator"
        )

    def handle(self, *, username: str | None, reset_two_step: bool, **options: Any) -> None:
        link = signin.sign_in_link(COMMAND_LINE, username)
        if reset_two_step:
            signin.reset_totp(COMMAND_LINE, signin.account(username))
            self.stdout.write("Two-step sign-in is off.")
        self.stdout.write("Open this link within an hour. It works once.")
        self.stdout.write(link)
