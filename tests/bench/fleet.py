"""Many bots on one node: start-up, memory, idle CPU, and what a crowd costs one person."""

import subprocess
import sys
import time
from statistics import median

import psutil
from django.db import transaction

from tests.bench import rig
from tests.doubles.script import script
from tests.harness import wait_until

IDLE_WINDOW = 55  # Longer than a long poll, so that every bot polls within it.
STREAM = script({"text": "word ", "repeat": 600, "delay": 0.05})

# In a process of its own, since the doubles keep this one's interpreter busy.
PING = """
import socket, sys, time
while True:
    began = time.monotonic()
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(b"ping\\r\\n\\r\\n")
        connection.recv(1)
    print(round((time.monotonic() - began) * 1000, 1), flush=True)
    time.sleep(0.03)
"""


def add_bots(yard, count):
    with transaction.atomic():
        return [rig.add_bot(yard) for _ in range(count)]


def wait_settled(doors):
    for door in doors:
        door.telegram.wait_polling()
        wait_until(lambda door=door: door.telegram.commands)


def start_to_first_poll(yard, door):
    polls = len(door.telegram.called("getUpdates"))
    began = time.monotonic()
    node = yard.start(wait=False)
    first = wait_until(lambda: door.telegram.called("getUpdates")[polls:])[0]
    node.wait_healthy()
    return first.at - began


def stream_on(doors):
    for door in doors:
        door.owner.say(STREAM)
    for door in doors:
        door.owner.wait_draft("word")


def twenty_and_fifty():
    with rig.install() as yard:
        doors = add_bots(yard, 20)
        starts = []
        for _ in range(3):
            starts.append(start_to_first_poll(yard, doors[0]))
            yard.node.stop()
        rig.report("Start to first poll, existing home", f"{median(starts):.2f} s", "1.5 s")
        node = yard.start()
        wait_settled(doors)
        rig.report("20 idle bots", f"{rig.pss_mib(node):.0f} MiB", "160 MiB")

        stream_on(doors)
        rig.report("20 bots each in a turn", f"{rig.pss_mib(node):.0f} MiB", "1,000 MiB")
        stops = []
        for door in doors[:9]:
            stops.append(rig.time_reply(door.owner, "/stop", "Stopped"))
            door.wait_idle()
            door.owner.say(script({"text": "again ", "repeat": 600, "delay": 0.05}))
            door.owner.wait_draft("again")
        value = f"{median(stops):.1f} ms, worst {max(stops):.1f}"
        rig.report("/stop acknowledged, with 20 turns streaming", value, "50 ms")

        doors += add_bots(yard, 30)
        for door in doors[:20]:
            door.wait_idle()
        fifty_at_once(node, doors)


def fifty_at_once(node, doors):
    """Lag is how long the loop takes to turn away a malformed request, which needs no thread."""
    argv = [sys.executable, "-c", PING, node.url.rpartition(":")[2]]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as pinger:
        psutil.cpu_percent()
        for door in doors:
            door.owner.say(script({"text": "fifty ", "repeat": 600, "delay": 0.05}))
        for door in doors:
            door.owner.wait_for(lambda message: message.text.count("fifty") == 600, timeout=300)
        pinger.terminate()
        lags, busy = [float(line) for line in pinger.stdout], psutil.cpu_percent()
    value = f"all complete, lag p50 {median(lags):.0f}, p99 {rig.percentile(lags, 0.99):.0f} ms"
    rig.report(f"50 turns streaming at once, machine {busy:.0f}% busy", value, "100 ms")


def five_hundred():
    """The lone bot has an install of its own, so that the two can take turns."""
    with rig.install() as small:
        alone = rig.add_bot(small)
        small.start()
        with rig.install() as large:
            doors = add_bots(large, 500)
            node = large.start()
            wait_settled(doors)
            cpu = rig.cpu_percent(node, IDLE_WINDOW)
            value = f"{rig.pss_mib(node):.0f} MiB, {cpu:.1f}% of a core"
            rig.report("500 idle bots", value, "250 MiB, 5%")
            times = [], []
            for _ in range(17):
                for door, taken in zip((alone, doors[250]), times, strict=True):
                    taken.append(rig.time_answer(door.owner))
                    rig.rest()
    one, many = (median(taken[2:]) for taken in times)
    value = f"{many:.1f} ms against {one:.1f}: {many / one:.2f}x"
    rig.report("A message to one of 500 bots, against one bot alone", value, "1.2x")


def main():
    twenty_and_fifty()
    five_hundred()
