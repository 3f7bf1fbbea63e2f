"""Starts and stops the node's event loop with the Celery worker."""

import logging
import os
import signal
import sys
import threading
from typing import Any

import uvloop
from celery import bootsteps
from celery.worker import state
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from botyard.core.errors import Refused
from botyard.node import preflight, roles, web
from botyard.node.node import Node

# What a node may spend on an orderly exit after its turns' time is up, and after a second signal.
EXIT_SECONDS = 8
HURRIED_EXIT_SECONDS = 1

logger = logging.getLogger(__name__)


class NodeStep(bootsteps.StartStopStep):
    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        try:
            preflight.prepare()
            listener = web.listen() if roles.WEB in settings.ROLES else None
        except (Refused, ImproperlyConfigured) as error:
            sys.exit(str(error))
        self._node = Node(settings.ROLES, listener)
        self._thread = threading.Thread(target=self._run, name="loop")

    def start(self, worker: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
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

    def _on_signal(self, *args: object) -> None:
        """Celery's own handlers act only once the broker answers, and ignore a second SIGTERM."""
        again = state.should_stop is not None
        state.should_stop = os.EX_OK  # type: ignore[assignment]
        self._node.stop(0 if again else settings.DRAIN_SECONDS)
        patience = HURRIED_EXIT_SECONDS if again else settings.DRAIN_SECONDS + EXIT_SECONDS
        timer = threading.Timer(patience, os._exit, [1])
        timer.daemon = True
        timer.start()

    def _run(self) -> None:
        # A worker without its loop would take leases and do nothing with them.
        try:
            uvloop.run(self._node.run())
        except Refused as refusal:
            logger.error("%s", refusal)
            os._exit(1)
        except Exception:
            logger.exception("The node's loop died")
            os._exit(1)
