"""What a node can be asked to do, and the task queues that go with each."""

from collections.abc import Collection

from django.conf import settings

import bots.tasks
import bots.voice.tasks
import sessions.tasks

WEB, BOTS, SESSIONS, VOICE = "web", "bots", "sessions", "voice"
CHORES = "chores"


def queues(roles: Collection[str]) -> list[str]:
    names = [CHORES]
    if BOTS in roles:
        names.append(bots.tasks.QUEUE)
    if SESSIONS in roles:
        names += [sessions.tasks.queue_for(""), sessions.tasks.queue_for(settings.HOST_NAME)]
    if VOICE in roles:
        names.append(bots.voice.tasks.QUEUE)
    return names
