"""The warden process. It reads deadlines from the node, one per line, until the node is gone."""

import math
import os
import select
import sys
import time

from sessions.confinement.limits import Watcher
from sessions.confinement.marks import Lineage, kill_marked

_TICK = 0.25 if sys.platform == "linux" else 1


def patrol(mark: str, node: int) -> None:
    # macOS has no sandboxes to measure, but it hides the environment of its own programs, its
    # shells among them. Those can be known only by having watched them descend from the node.
    watch = Watcher(mark) if sys.platform == "linux" else Lineage(node)

    def kill_all() -> None:
        kill_marked(mark, watch.members if isinstance(watch, Lineage) else ())

    deadline = math.inf
    while True:
        if select.select([sys.stdin], [], [], _TICK)[0]:
            # Each line is one atomic write, and this read is as large as the pipe.
            lines = os.read(sys.stdin.fileno(), 1 << 20).split()
            if not lines:
                break
            deadline = float(lines[-1])
        if time.monotonic() > deadline:
            deadline = math.inf
            kill_all()
        watch.check()

    kill_all()
    # A process shows no environment in the middle of an exec, so look once more.
    time.sleep(_TICK)
    kill_all()


if __name__ == "__main__":
    patrol(sys.argv[1], int(sys.argv[2]))
