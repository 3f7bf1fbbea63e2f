from celery import shared_task

from botyard.core import chores


@shared_task
def tick(name: str) -> None:
    chores.run(name)
