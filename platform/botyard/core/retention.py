"""Deleting many rows without keeping anyone else from writing."""

import time
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

# SQLite has no queue for writers: those who wait sleep and retry, and need a gap to get in.
PAUSE_SECONDS = 0.03
# A stopping node waits for its chores, so a backlog is worked off over several runs.
BUDGET_SECONDS = 2


def purge(rows: QuerySet[Any], batch: int = 500) -> bool:
    """Delete the rows in short transactions. False if some are left for the next run."""
    deadline = time.monotonic() + BUDGET_SECONDS
    while ids := list(rows.order_by().values_list("pk", flat=True)[:batch]):
        with transaction.atomic():
            # Locked, then chosen again, since a row may have come back into use.
            chosen = rows.model._base_manager.filter(pk__in=ids)
            list(chosen.select_for_update().order_by("pk").values_list("pk"))
            rows.filter(pk__in=ids).only("pk").delete()
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    return True
