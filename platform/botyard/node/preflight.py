"""Readies the process to be a node, and refuses if it must not be one."""

import resource
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import close_old_connections, connection

from access.actions import keys
from botyard import schema
from botyard.core import leases, membership
from botyard.core.homelock import lock_home
from botyard.node import roles


def prepare() -> None:
    roles.check(settings.ROLES)
    if not settings.CLUSTERED:
        lock_home("stop it, or set another BOTYARD_HOME")
    _raise_file_limit()
    schema.prepare()
    keys.check()
    membership.check_company()
    close_old_connections()
    if settings.CLUSTERED:
        _limit_idle_transactions(connection)


def _raise_file_limit() -> None:
    """Each bot holds up to two sockets, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _limit_idle_transactions(postgres: Any) -> None:
    """A node that froze in a transaction would keep its rows locked against its successor.

    Only nodes have the limit, since a command such as `backup` may rightly pause for longer.
    """
    seconds = leases.LEASE_SECONDS - leases.MARGIN_SECONDS
    options = postgres.settings_dict["OPTIONS"]
    limit = f"-c idle_in_transaction_session_timeout={seconds}s"
    options["options"] = f"{options.get('options', '')} {limit}"
    postgres.close_pool()
