from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from botyard import schema
from botyard.core import commands
from botyard.ops.backup.create import create


class Command(commands.Command):
    help = "Save the database, keys, transcripts and managed workspaces. Nodes may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="The archive to make, such as yard.tar.gz.")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        with schema.reporting_failure():
            self.stdout.write("\n".join(create(file.absolute())))
