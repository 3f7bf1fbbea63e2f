"""What Botyard's management commands have in common."""

import sys
from collections.abc import Sequence
from getpass import getpass
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from botyard.core.errors import Refused
from botyard.core.text import printable


class Command(BaseCommand):
    # The checks import the whole admin. `doctor` and `check` run them.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color",
        "--force-color",
    }  # fmt: skip

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        except ValidationError as error:
            raise CommandError(error.messages[0]) from None

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [header, *([printable(str(cell)) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            self.stdout.write("  ".join(map(str.ljust, line, widths)).rstrip())


def ask_secret(prompt: str) -> str:
    """Empty when there is no terminal to ask on."""
    return getpass(f"{prompt}: ").strip() if sys.stdin.isatty() else ""
