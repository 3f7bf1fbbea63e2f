"""News for the admin's open pages, which costs a dictionary lookup when there are none.

An open page keeps telling every node what it looks at, and a node sends news only of that.
"""

import time

from botyard.core.doorbell import doorbell

RENEW_SECONDS = 5
EVERY_TENANT = "tenant.all"

_LOOKING = "onlookers.looking"
_until: dict[str, float] = {}


def of_tenant(tenant_id: int | None) -> str:
    return f"tenant.{tenant_id}"


def of_session(session_id: int) -> str:
    return f"session.{session_id}"


def look_at(groups: list[str]) -> None:
    """From the loop, and again every `RENEW_SECONDS`."""
    doorbell.ring_now(_LOOKING, groups)


def present(group: str) -> bool:
    return _until.get(group, 0) > time.monotonic()


def anyone() -> bool:
    return present("")


def changed(*groups: str) -> None:
    """From synchronous code: have these groups' pages fetch themselves again."""
    for group in filter(present, groups):
        doorbell.broadcast(group, {"type": "changed"})


def preview(session_id: int, key: str, text: str) -> None:
    """From the loop: the text so far of the step that is being written."""
    if text and present(group := of_session(session_id)):
        doorbell.broadcast_now(group, {"type": "preview", "key": key, "text": text})


def _note(groups: list[str]) -> bool:
    now = time.monotonic()
    for lapsed in [group for group, until in _until.items() if until < now]:
        del _until[lapsed]
    _until.update(dict.fromkeys(["", *groups], now + 3 * RENEW_SECONDS))
    return False  # So that the other nodes hear of it too.


doorbell.listen(_LOOKING, _note)
