from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from access.actions.tenants import ensure_tenant
from access.audit import COMMAND_LINE
from bots.actions import setup
from bots.management import options as shared
from botyard.core import commands
from sessions.models import Workspace


class Command(commands.Command):
    help = "Add and list workspaces."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        shared.add_workspace_options(verbs.add_parser("add", help="Add a workspace."))
        verbs.add_parser("list", help="List the workspaces.")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "add":
            self._add(options)
            return
        rows = Workspace.objects.select_related("tenant").order_by("tenant__name", "name")
        self.table(
            ["WORKSPACE", "AGENT", "CONFINEMENT", "SHELL", "DIRECTORY"],
            [[f"{w.tenant}/{w}", w.agent, w.confinement, w.shell, w.root] for w in rows],
        )

    def _add(self, options: dict[str, Any]) -> None:
        chosen, keys = shared.workspace_settings(options), shared.api_keys(options)
        with transaction.atomic():
            tenant = ensure_tenant(COMMAND_LINE, options["tenant"])
            added = setup.set_up_workspace(COMMAND_LINE, tenant, options["name"], keys, **chosen)
        self.stdout.write(setup.describe_workspace(added))
