"""Starts and stops the node's event loop with the Celery worker."""

import logging
import os
import resource
import threading
from contextlib import suppress
from typing import Any

import uvloop
from celery import bootsteps
from django.conf import settings
from django.db import close_old_connections

from botyard import schema
from botyard.core.homelock import lock_home
from botyard.node import roles, web
from botyard.node.node import Node

logger = logging.getLogger(__name__)


class NodeStep(bootsteps.StartStopStep):
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        if not settings.CLUSTERED:
            lock_home("stop it, or set another BOTYARD_HOME")
        _raise_file_limit()
        schema.prepare()
        close_old_connections()
        self._node = Node(settings.ROLES, web.listen() if roles.WEB in settings.ROLES else None)
        self._thread = threading.Thread(target=self._run, name="loop")

    def start(self, worker: Any) -> None:
        self._thread.start()

    def close(self, worker: Any) -> None:
        self._node.stop(settings.DRAIN_SECONDS)

    def stop(self, worker: Any) -> None:
        self.close(worker)
        if self._thread.is_alive():
            self._thread.join()

    def terminate(self, worker: Any) -> None:
        self._node.stop(0)
        self.stop(worker)

    def _run(self) -> None:
        try:
            uvloop.run(self._node.run())
        except Exception:
            # A worker without its loop would take leases and do nothing with them.
            logger.exception("The node's loop died")
            os._exit(1)


def _raise_file_limit() -> None:
    """Each bot holds up to two sockets, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
