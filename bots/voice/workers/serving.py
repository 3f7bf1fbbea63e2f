"""The worker's end of the line protocol that `bots.voice.child` describes."""

import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from bots.voice.errors import VoiceError
from bots.voice.transcription import Stage

Request = dict[str, Any]
Report = Callable[[Stage, float], None]


def serve(handle: Callable[[Request, Report], str]) -> NoReturn:
    """Answer requests until the node goes. An unforeseen error ends the worker with its trace."""
    # Libraries print. Keep the real standard output for replies and send the rest to the log.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(**message: object) -> None:
        replies.write(json.dumps(message) + "\n")
        replies.flush()

    def report(stage: Stage, fraction: float) -> None:
        send(stage=stage, fraction=fraction)

    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_orphaned, args=(requests,), daemon=True).start()
    while True:
        try:
            send(result=handle(json.loads(requests.get()), report))
        except VoiceError as error:
            send(error=type(error).__name__, message=str(error))


def _read_until_orphaned(requests: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes however the node ends, so this takes the worker down even in mid-job.

    Linux's parent-death signal would not do: it fires when the starting *thread* ends.
    """
    # Not sys.stdin, whose lock the interpreter needs in order to exit after an error.
    with os.fdopen(os.dup(sys.stdin.fileno()), "rb") as lines:
        for line in lines:
            requests.put(line)
    if os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)  # Piper goes too.
    os._exit(0)
