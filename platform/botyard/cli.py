"""The `botyard` command."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from botyard import __version__
from botyard.core.errors import Refused

# These work on the schema or the settings themselves, so the database is left as it is.
UNPREPARED = {
    *("help", "--help", "-h", "check", "makemigrations", "migrate", "showmigrations"),
    *("backup", "doctor", "service"),
}

SCRIPTS = {"notify", "ask", "inbox"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in ("--version", "version"):
        print(f"Botyard {__version__}")
        return
    try:
        if command == "mcp" or (command in SCRIPTS and os.environ.get("BOTYARD_URL")):
            _remote(command, sys.argv[2:])
        else:
            _manage(prepare_database=command not in UNPREPARED)
        sys.stdout.flush()
    except Refused as refusal:
        sys.exit(str(refusal))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would flush, and fail, again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


@contextmanager
def _loading() -> Iterator[None]:
    """Imports make many objects and no garbage, so the collector skips them, now and at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _remote(command: str, arguments: list[str]) -> None:
    """These reach the platform over the network, and so need neither Django nor a home."""
    if command in SCRIPTS:
        from botyard.remote import scripts

        scripts.main(command, arguments)
        return
    with _loading():
        from botyard.remote import server
    server.main(arguments)


def _manage(*, prepare_database: bool) -> None:
    # Assigned, not defaulted: the shell may hold the settings of another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "botyard.settings"
    from django.core.exceptions import ImproperlyConfigured

    try:
        with _loading():
            import django
            from django.core.management import execute_from_command_line

            from botyard import overview, schema

            django.setup()
        if prepare_database:
            schema.prepare()
            _check_keys(sys.argv[1])
        if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
            print(overview.text())
        else:
            execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))


def _check_keys(command: str) -> None:
    """On a machine new to a cluster, a command would store secrets that no node can read."""
    from django.conf import settings

    from access.actions import keys

    if settings.CLUSTERED and command != "restore":
        keys.check()
