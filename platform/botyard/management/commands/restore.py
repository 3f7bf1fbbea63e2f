from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from botyard.core import commands
from botyard.ops.backup.restore import restore


class Command(commands.Command):
    help = "Restore a backup into an empty install, on SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="An archive made by `botyard backup`.")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        self.stdout.write("\n".join(restore(file)))
