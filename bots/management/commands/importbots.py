from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from access.actions.tenants import DEFAULT_TENANT
from access.audit import COMMAND_LINE
from bots.importing import run, uploads
from bots.importing.sources import Directory, Source
from bots.management.options import api_keys
from botyard.core import commands
from botyard.core.errors import Refused


class Command(commands.Command):
    help = "Bring in bots from other Telegram bridges. Their files are only read."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", help="A folder to search, a settings file, or an archive.")
        parser.add_argument("--dry-run", action="store_true", help="Show, but change nothing.")
        parser.add_argument("--tenant", default=DEFAULT_TENANT, help="Made if it is new.")

    def handle(self, *args: Any, path: str, dry_run: bool, tenant: str, **options: Any) -> None:
        work = run.Import(
            COMMAND_LINE, tenant, _source(Path(path).expanduser().resolve()), dry_run
        )
        _supply_secrets(work)
        outcomes = []
        for number, outcome in enumerate(work.outcomes(), 1):
            outcomes.append(outcome)
            self.stdout.write(f"[{number}/{work.size}] {outcome.status}: {outcome.origin}")
            self.stdout.write("".join(f"    {line}\n" for line in outcome.lines))
            self.stdout.flush()
        statuses = {outcome.status for outcome in outcomes}
        self.stdout.write(run.tally(outcomes))
        if dry_run:
            self.stdout.write("This was a dry run, and changed nothing.")
        elif run.IMPORTED in statuses:
            self.stdout.write(run.STOP_THE_OLD)
        if run.FAILED in statuses:
            raise Refused(
                "Some could not be imported; mend those marked failed, and run it again."
            )


def _source(path: Path) -> Source:
    if not path.exists():
        raise Refused(f"There is nothing at {path}; give the folder that holds a bridge's files.")
    if path.is_file() and uploads.ARCHIVE.search(path.name):
        with path.open("rb") as archive:
            return uploads.source_of([(path.name, archive)])
    return Directory(path)


def _supply_secrets(work: run.Import) -> None:
    lacking = [plan for plan in work.found.plans if not plan.token]
    # With more than one, there is no telling whose the given token is.
    if len(lacking) == 1:
        [plan] = lacking
        plan.token = settings.GIVEN_TOKEN or commands.ask_secret(f"Bot token for {plan.origin}")
    work.keys = dict(settings.GIVEN_KEYS)
    if not work.dry_run:
        for agent in {plan.workspace.get("agent") or "claude" for plan in work.found.plans}:
            asked = api_keys({"agent": agent, "tenant": work.tenant_name, "own_login": False})
            work.keys |= {provider: key for provider, key in asked.items() if key}
