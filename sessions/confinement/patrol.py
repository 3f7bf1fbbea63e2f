"""The warden process. It reads deadlines from the node, one per line, until the node is gone."""

import math
import os
import select
import sys
import time

from sessions.confinement.limits import Watcher
from sessions.confinement.marks import kill_marked

_TICK = 0.25


def patrol(mark: str) -> None:
    watcher = Watcher(mark) if sys.platform == "linux" else None
    deadline = math.inf
    while True:
        if select.select([sys.stdin], [], [], _TICK)[0]:
            # Each line is one atomic write, and this read is as large as the pipe.
            lines = os.read(sys.stdin.fileno(), 1 << 20).split()
            if not lines:
                return
            deadline = float(lines[-1])
        if time.monotonic() > deadline:
            deadline = math.inf
            kill_marked(mark)
        if watcher is not None:
            watcher.check()


def main(mark: str) -> None:
    patrol(mark)
    kill_marked(mark)
    # A process shows no environment in the middle of an exec, so look once more.
    time.sleep(_TICK)
    kill_marked(mark)


if __name__ == "__main__":
    main(sys.argv[1])
