import os
import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings

from botyard import schema
from botyard.core import commands
from botyard.core.errors import Refused
from botyard.ops.service import control, launchd, plan, systemd

MANAGERS = {"systemd": systemd, "launchd": launchd}


class Command(commands.Command):
    help = "Have systemd or launchd run a node, and restart it if it crashes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["install", "uninstall"])
        parser.add_argument(
            "--system", action="store_true", help="Start at boot, not at login. Needs sudo."
        )
        parser.add_argument("--user", default="", help="Whom a system service runs as.")
        parser.add_argument(
            "--manager",
            choices=MANAGERS,
            default="launchd" if sys.platform == "darwin" else "systemd",
        )
        parser.add_argument("--print", action="store_true", help="Only show the unit.")
        parser.add_argument("--no-start", action="store_true", help="Only write the unit.")
        parser.add_argument("--root", type=Path, help="Only write the unit, beneath this folder.")

    def handle(self, *args: Any, action: str, root: Path | None, **options: Any) -> None:
        manager, system = MANAGERS[options["manager"]], options["system"] or bool(options["user"])
        unit: plan.Unit = manager.unit(system=system)
        if root:
            unit = plan.Unit(root / unit.path.relative_to("/"))
        if action == "uninstall":
            if options["print"]:
                raise Refused("--print goes with install; leave it out to uninstall.")
            control.uninstall(unit)
            self.stdout.write(f"Removed {unit.path}. The data in {settings.HOME} stays.")
            return
        user = (options["user"] or os.environ.get("SUDO_USER", "root")) if system else ""
        # First, since under sudo it may leave files that the service's user cannot open.
        schema.prepare()
        if user:
            plan.check_account(user)
        text = manager.render(plan.draw(user))
        self._warn(as_root=not user and os.geteuid() == 0)
        if options["print"]:
            self.stdout.write(text)
            return
        if options["no_start"]:
            unit = replace(unit, start=())
        control.install(unit, text)
        done = "Installed and started" if unit.start else "Wrote"
        self.stdout.write(f"{done} {unit.path}. {unit.advice}".rstrip())

    def _warn(self, *, as_root: bool) -> None:
        if names := plan.variables_left_behind():
            self.stderr.write(
                f"The service will not see {', '.join(names)} from this shell; "
                f"put what it needs in {settings.HOME / '.env'}."
            )
        if as_root:
            self.stderr.write("Its agents will run as root; prefer --system --user NAME.")
