"""What every part of the benchmark needs: an install, a stopwatch and a scale."""

import contextlib
import tempfile
import time
from pathlib import Path

import psutil

from tests.doubles.script import script
from tests.harness import Doubles, Yard

MIB = 2**20


@contextlib.contextmanager
def install(**variables):
    with tempfile.TemporaryDirectory(prefix="botyard-") as folder, Doubles() as doubles:
        yard = Yard(Path(folder), doubles, **variables)
        with contextlib.closing(yard), yard.attached():
            yield yard


def add_bot(yard, **workspace):
    """With the product's own defaults, which is the sandbox wherever that works."""
    return yard.add_bot(tenant="default", key="sk-dummy-benchmark", confinement="", **workspace)


def time_reply(chat, text, expected):
    """Milliseconds from Telegram having a message to Telegram having the reply."""
    began = time.monotonic()
    chat.say(text)
    return (chat.wait_for(expected).at - began) * 1000


def time_answer(chat):
    return time_reply(chat, script({"text": "Short answer."}), "Short answer.")


def rest():
    """Let what follows an answer finish, so that it is not billed to the next measurement."""
    time.sleep(0.15)


def processes(node):
    return [psutil.Process(node.process.pid), *node.descendants()]


def pss_mib(node):
    total = 0
    for process in processes(node):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MIB


def cpu_percent(node, seconds):
    process = psutil.Process(node.process.pid)
    process.cpu_percent()
    time.sleep(seconds)
    return process.cpu_percent()


def percentile(values, fraction):
    return sorted(values)[min(len(values) - 1, int(len(values) * fraction))]


def report(measure, value, target=""):
    print(f"{measure:<58}{value:<44}{target and 'target ' + target}", flush=True)


def report_at_both_sizes(measure, sizes):
    usual, large = map(measure, sizes.values())
    for name, size in sizes.items():
        print(f"{name}: {size}")
    for label in usual:
        report(label, f"{usual[label]:.0f} ms, {large[label]:.0f} ms")
