"""The Celery app. Any worker of it is a node: `celery -A botyard.celery worker` will do."""

import os
import ssl
from typing import Any

import django
from celery import Celery, signals
from django.apps import apps
from django.conf import settings
from django.db import close_old_connections
from kombu import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "botyard.settings")
if not apps.ready:
    django.setup()

from botyard.node import roles
from botyard.node.bootstep import NodeStep

# Celery prefers these to its settings, and the shell may hold those of another project.
for name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[name]

# Left alone, kombu accepts any certificate.
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

# Without Celery's Django fixup, which reopens the database for every task.
app = Celery("botyard", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport=None if settings.CLUSTERED else "botyard.broker:Transport",
    broker_use_ssl=settings.REDIS_URL.startswith("rediss://") and VERIFIED,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # An offer fails at once while Redis is away. The consumer has a retry loop of its own.
    broker_transport_options={"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5},
    task_ignore_result=True,
    task_queues=[Queue(name) for name in roles.queues(settings.ROLES)],
    task_default_queue=roles.CHORES,
    worker_pool="threads",
    worker_concurrency=4,
    worker_prefetch_multiplier=1 if settings.CLUSTERED else 0,
    # No task is acknowledged late, but Celery warns of this at every lost connection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)
# Otherwise a worker that reconnects also consumes every queue that it has ever sent to.
app.amqp.queues.select(roles.queues(settings.ROLES))
app.steps["worker"].add(NodeStep)
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**kwargs: Any) -> None:
    """With a receiver here, Celery leaves logging alone."""


@signals.task_prerun.connect
@signals.task_postrun.connect
def return_connections(**kwargs: Any) -> None:
    close_old_connections()
