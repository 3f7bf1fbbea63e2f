"""What crossing from one node to another costs, and how soon a dead node's bots answer."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from sessions.models import Turn
from tests.cluster.nodes import wait_holding, wait_joined
from tests.doubles.script import script
from tests.harness import Doubles, Yard
from tests.harness.postgres import Postgres

ROUNDS = 10


def main():
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with Doubles() as doubles, Postgres() as postgres, scratch as folder:
        yard = Yard(Path(folder), doubles, postgres_url=postgres.url)
        with closing(yard), yard.attached():
            door = yard.add_bot(shell="ask")
            wait_joined(yard.start("--roles", "sessions", wait=False))
            front = yard.start("--roles", "web,bots")
            _report("Allow, until the command has run", [_allow(door, n) for n in range(ROUNDS)])
            _report("Deny, until the model hears of it", [_deny(door, n) for n in range(ROUNDS)])
            _report("/stop, until the turn has ended", [_stop(door, n) for n in range(ROUNDS)])
            _report("kill -9, until its bot answers", [_fail_over(yard, door, front)])


def _allow(door, number):
    door.owner.say(script({"shell": f"touch ran{number}"}, {"text": f"Ran {number}."}))
    request = door.owner.wait_for(lambda message: message.button("Allow"))
    began = time.time()
    door.owner.press("Allow", request)
    door.owner.wait_for(f"Ran {number}.")
    return (door.root / f"ran{number}").stat().st_mtime - began


def _deny(door, number):
    door.owner.say(script({"shell": "touch never"}, {"text": f"Denied {number}."}))
    request = door.owner.wait_for(lambda message: message.button("Deny"))
    began = time.monotonic()
    door.owner.press("Deny", request)
    door.owner.wait_for(f"Denied {number}.")
    return door.model_calls[-1].at - began


def _stop(door, number):
    door.owner.say(script({"text": f"Round{number} goes on", "gate": "bench"}))
    door.owner.wait_draft(f"Round{number}")
    began = time.time()
    door.owner.say("/stop")
    door.owner.wait_for("Stopped")
    door.wait_idle()
    return door.turns.filter(state=Turn.State.STOPPED).last().ended_at.timestamp() - began


def _fail_over(yard, door, front):
    yard.start("--roles", "web,bots")
    wait_holding(front, 1)
    began = time.monotonic()
    front.kill()
    answer = door.ask(script({"text": "Still here."}), "Still here.")
    return answer.at - began


def _report(name, seconds):
    print(f"{name}: median {statistics.median(seconds):.3f} s, longest {max(seconds):.3f} s")
