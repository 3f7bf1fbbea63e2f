"""Starting nodes in other ways than `runbot`, and seeing what each holds."""

import sys

from bots.models import Bot
from botyard.core.models import Node
from tests.harness import wait_until
from tests.harness.node import NodeProcess
from tests.harness.yard import MANAGE


def start_celery_worker(yard):
    argv = [sys.executable, "-m", "celery", "-A", "botyard.celery", "worker"]
    sources = {"PYTHONPATH": f"{MANAGE.parent}:{MANAGE.parent / 'platform'}"}
    yard.nodes.append(NodeProcess(argv, yard.env | sources, yard.folder))
    return yard.node.wait_healthy()


def id_of(node):
    return Node.objects.filter(pid=node.process.pid).values_list("pk", flat=True).first()


def wait_joined(node):
    wait_until(lambda: id_of(node), "the node to join")
    return node


def wait_holding(node, count):
    held = Bot.objects.filter(node__pid=node.process.pid)
    wait_until(lambda: held.count() == count, f"the node to hold {count} bots")


def host_of(yard, door):
    """The node that has this bot's only session."""
    pid = door.bot.sessions.get().node.pid
    return next(node for node in yard.nodes if node.process.pid == pid)


def conflicts(doors):
    return [call for door in doors for call in door.telegram.calls if call.status == 409]
