import secrets
import warnings
from argparse import ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from django.conf import settings

from access import audit
from access.actions.tenants import DEFAULT_TENANT
from bots.actions import setup, tokens
from bots.models import Bot
from botyard.core import commands


class Command(commands.Command):
    help = "Run a node: every bot, their agents and the admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-web", action="store_true", help="Do not serve the admin.")
        parser.add_argument(
            "--roles",
            default=",".join(settings.ROLES),
            help="In a cluster, the work that this node takes: any of web,bots,sessions,voice.",
        )

    def handle(self, *args: Any, no_web: bool, roles: str, **options: Any) -> None:
        chosen = roles.replace(",", " ").split()
        settings.ROLES = [role for role in chosen if not (no_web and role == "web")]
        # The app reads the roles as it is imported.
        from botyard.celery import app

        # Celery's advice against root is about pickled tasks, which are not accepted.
        warnings.simplefilter("ignore", SecurityWarning)
        worker = app.Worker(
            hostname=f"{secrets.token_hex(4)}@{settings.HOST_NAME}",
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        if settings.GIVEN_TOKEN:
            self._add_given_bot(settings.GIVEN_TOKEN)
        worker.start()
        if worker.exitcode:
            raise SystemExit(worker.exitcode)

    def _add_given_bot(self, token: str) -> None:
        if Bot.objects.filter(telegram_id=tokens.unchecked(token).telegram_id).exists():
            return
        bot = setup.set_up_bot(
            audit.COMMAND_LINE, DEFAULT_TENANT, "default", tokens.check(token), settings.GIVEN_KEYS
        )
        self.stdout.write(setup.describe(bot))
