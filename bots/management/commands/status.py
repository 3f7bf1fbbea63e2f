import json
from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from access.actions import pairing
from bots import status
from bots.models import Bot
from botyard.core import commands, leases
from botyard.core.text import printable


class Command(commands.Command):
    help = "Show the nodes, each bot's health and the pairings that wait."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        nodes, bots = list(leases.live_nodes()), status.bots(Bot.objects.all())
        pairings = [
            {"bot": each.policy.name, "telegram_id": each.telegram_id, "name": each.name}
            for each in pairing.waiting().select_related("policy")
        ]
        if options["json"]:
            report = {
                "nodes": [{"host": n.host, "pid": n.pid, "roles": n.roles} for n in nodes],
                "bots": [asdict(bot) for bot in bots],
                "pairings": pairings,
            }
            self.stdout.write(json.dumps(report, cls=DjangoJSONEncoder, indent=2))
            return
        running = ", ".join(map(str, nodes)) or "none; start one with `botyard runbot`"
        self.stdout.write(f"Nodes: {running}")
        self.table(status.COLUMNS, [status.row(bot) for bot in bots])
        for bot in bots:
            for problem in bot.problems:
                self.stdout.write(printable(f"{bot.tenant}/{bot.name}: {problem}"))
        if pairings:
            self.stdout.write(f"Pairings waiting: {len(pairings)}")
