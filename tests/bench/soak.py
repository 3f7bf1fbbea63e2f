"""Twenty minutes of mixed traffic, to show that the node's use of the machine stays flat."""

import itertools
import time

import psutil

from tests.bench import rig
from tests.doubles.script import script

MINUTES, SAMPLE_MINUTES = 20, 4


def play_round(doors, number):
    for door in doors:
        door.ask(script({"shell": "date > now"}, {"text": "A short *answer*."}), "short answer")
    door = doors[number % len(doors)]
    door.owner.send_document(b"x" * 100_000, caption=script({"text": "Filed."}))
    door.owner.wait_for("Filed.")
    door.ask("/new", "new session")
    door.telegram.user(id=10_000 + number).say("a stranger")
    # The doubles remember everything, which would make the benchmark itself the leak.
    door.api.requests.clear()


def main():
    with rig.install(IDLE_SECONDS=30) as yard:
        doors = [rig.add_bot(yard) for _ in range(5)]
        node = psutil.Process(yard.start().process.pid)
        began, samples = time.monotonic(), 0
        for number in itertools.count():
            play_round(doors, number)
            time.sleep(3)
            if (minutes := (time.monotonic() - began) / 60) >= samples * SAMPLE_MINUTES:
                samples += 1
                value = (
                    f"{node.memory_full_info().uss / rig.MIB:.0f} MiB, "
                    f"{node.num_fds()} descriptors, "
                    f"{len(node.net_connections())} connections, {node.num_threads()} threads, "
                    f"{len(node.children(recursive=True))} children"
                )
                rig.report(f"Minute {minutes:.0f}, after {(number + 1) * 6} turns", value)
            if minutes >= MINUTES:
                break
        assert "Traceback" not in yard.node.output, yard.node.output
