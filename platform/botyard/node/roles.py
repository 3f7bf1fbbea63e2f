"""What a node can be asked to do, and the task queues that go with each."""

from collections.abc import Collection

from django.conf import settings

import bots.tasks
import bots.voice.tasks
import sessions.tasks
from botyard.core import leases
from botyard.core.errors import Refused

ALL = WEB, BOTS, SESSIONS, VOICE = "web", "bots", "sessions", "voice"
CHORES = "chores"


def queues(roles: Collection[str], host: str = settings.HOST_NAME) -> list[str]:
    names = [CHORES]
    if BOTS in roles:
        names.append(bots.tasks.QUEUE)
    if SESSIONS in roles:
        names += [sessions.tasks.queue_for(""), sessions.tasks.queue_for(host)]
    if VOICE in roles:
        names.append(bots.voice.tasks.QUEUE)
    return names


def consumed_queues() -> set[str]:
    nodes = leases.live_nodes().filter(draining=False)
    return {queue for node in nodes for queue in queues(node.roles, node.host)}


def check(roles: Collection[str]) -> None:
    if unknown := sorted(set(roles) - set(ALL)):
        raise Refused(f"There is no role {unknown[0]!r}; choose from {', '.join(ALL)}.")
    if not roles:
        raise Refused(f"A node needs a role; choose from {', '.join(ALL)}.")
    if not settings.CLUSTERED and not {BOTS, SESSIONS} <= set(roles):
        raise Refused(
            "A node that runs alone needs the roles bots and sessions; "
            "to share them out, set BOTYARD_DATABASE_URL and BOTYARD_REDIS_URL."
        )
