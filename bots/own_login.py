"""The operator's own CLI login may serve one person only, as its provider's terms require."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from access.models import Person
from botyard.core.errors import Refused
from sessions.models import Turn
from sessions.signals import turn_starting


@receiver(turn_starting)
def refuse_shared_login(turn: Turn, **kwargs: Any) -> None:
    session = turn.session
    if not session.workspace.own_login:
        return
    served = Q(allowed__policy__bot__claim__workspace=session.workspace)
    if session.bot_id:
        served |= Q(allowed__policy__bot=session.bot_id)
    if Person.objects.filter(served).distinct().count() > 1:
        raise Refused(
            "This workspace uses its machine's own CLI login, which may serve one person only. "
            "In the admin, give it an API key or revoke the others."
        )
