"""The `botyard` command."""

import os
import sys

from botyard import __version__

# These work on the schema or the settings themselves, so the database is left as it is.
UNPREPARED = {
    *("help", "--help", "-h", "check", "makemigrations", "migrate", "showmigrations"),
    *("backup", "doctor", "service"),
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in ("--version", "version"):
        print(f"Botyard {__version__}")
        return
    try:
        _manage(prepare_database=command not in UNPREPARED)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would flush, and fail, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _manage(*, prepare_database: bool) -> None:
    # Assigned, not defaulted: the shell may hold the settings of another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "botyard.settings"
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    from botyard import schema
    from botyard.core.errors import Refused

    try:
        django.setup()
        if prepare_database:
            schema.prepare()
            _check_keys(sys.argv[1])
        execute_from_command_line(sys.argv)
    except (ImproperlyConfigured, Refused) as error:
        sys.exit(str(error))


def _check_keys(command: str) -> None:
    """On a machine new to a cluster, a command would store secrets that no node can read."""
    from django.conf import settings

    from access.actions import keys

    if settings.CLUSTERED and command != "restore":
        keys.check()
