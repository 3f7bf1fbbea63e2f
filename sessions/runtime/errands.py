"""Running a session's errands, beside whatever turn is in progress."""

from typing import TYPE_CHECKING

from django.db import transaction

from botyard.core.db import db_patiently
from botyard.core.leases import LeaseLost
from sessions import extensions
from sessions.models import Errand
from sessions.runtime import faults, store

if TYPE_CHECKING:
    from sessions.runtime.runner import SessionRunner


@transaction.atomic
def take(session_id: int) -> list[Errand]:
    waiting = store.lock(session_id).errands.filter(started=False)
    if errands := list(waiting.order_by("pk")):
        waiting.filter(pk__in=[errand.pk for errand in errands]).update(started=True)
    return errands


async def perform(runner: "SessionRunner", errand: Errand) -> None:
    try:
        await extensions.errands[errand.name](runner, **errand.arguments)
    except LeaseLost:
        raise
    except Exception as error:
        await db_patiently(store.notice, errand.session_id, faults.describe(error))
    await db_patiently(Errand.objects.filter(pk=errand.pk).delete)


@extensions.errand("kill")
async def kill(runner: "SessionRunner") -> None:
    await runner.end_agent()
