"""Whether this node is running out of memory."""

import math
from pathlib import Path

import psutil
from django.conf import settings

CGROUPS = Path("/sys/fs/cgroup")


def is_short() -> bool:
    free = min(psutil.virtual_memory().available, _free_in_cgroup())
    return bool(free < settings.MIN_FREE_MB * 2**20)


def _free_in_cgroup() -> float:
    """A container or a service may have a limit that the machine's figures do not show."""
    try:
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        limit, used, stat = (
            (CGROUPS / own / f"memory.{name}").read_text() for name in ("max", "current", "stat")
        )
        cache = dict(map(str.split, stat.splitlines()))["inactive_file"]
        return int(limit) - int(used) + int(cache)
    except (OSError, ValueError, KeyError):
        return math.inf
