from typing import Any

from botyard.core import commands
from botyard.remote import server


class Command(commands.Command):
    """Lists `mcp` in the help. `botyard.cli` starts it sooner, without Django."""

    help = "Serve MCP on standard input and output, to hold bots in a terminal."

    def handle(self, *args: Any, **options: Any) -> None:
        server.main([])
