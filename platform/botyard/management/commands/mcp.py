from typing import Any

from botyard.core import commands


class Command(commands.Command):
    """Lists `mcp` in the help. `botyard.cli` starts it sooner, without Django."""

    help = "Serve MCP on standard input and output, to hold bots in a terminal."

    def handle(self, *args: Any, **options: Any) -> None:
        from botyard.remote import server  # Half a second that the help does without.

        server.main([])
