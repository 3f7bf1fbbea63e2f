from typing import Any

from access.actions import keys
from access.audit import COMMAND_LINE
from botyard.core import commands
from botyard.core.text import count


class Command(commands.Command):
    help = "Encrypt every stored token, key and variable again, under a new key."

    def handle(self, **options: Any) -> None:
        if keys.kept_in_file():
            moved = keys.rotate(COMMAND_LINE)
            advice = (
                f"Make a new backup. The old key is in {keys.RETIRED}, for earlier copies of the "
                "database; delete it when you no longer need them."
            )
        else:
            moved = keys.reencrypt(COMMAND_LINE)
            advice = (
                "They now use the first key of BOTYARD_ENCRYPTION_KEYS. If every node was "
                "already running with that key first, the others can be removed."
            )
        self.stdout.write(f"Re-encrypted {count(moved, 'secret')}. {advice}")
