"""Plays a plan against a real cluster."""

import sched
import signal
import time
from contextlib import suppress

from django.db import connection

from bots.models import Bot, Outgoing
from sessions.models import Turn
from tests.chaos import plan, verdict
from tests.doubles.script import script
from tests.harness import wait_until

# Few enough that the agents fit a small machine, and that sessions are evicted all the time.
SETTINGS = {"MAX_SESSIONS": 3}


class Chaos:
    def __init__(self, yard, postgres, size):
        self._yard, self._server, self._size = yard, postgres, size
        self._doors = [yard.add_bot(shell="auto") for _ in range(size.bots)]
        self._nodes = [yard.start(wait=False) for _ in range(size.nodes)]
        self._clock = sched.scheduler()
        self._broken = set()
        self._inflicted = []

    def play(self, seed):
        for node in self._nodes:
            node.wait_healthy()
        wait_until(lambda: not Bot.objects.filter(node=None).exists(), "every bot to have a node")
        events, began = plan.draw(self._size, seed), time.monotonic()
        for event in events:
            act = self._say if isinstance(event, plan.Message) else self._inflict
            self._clock.enter(event.at, 0, act, [event])
        self._clock.run()
        connection.close()
        with suppress(AssertionError):  # The verdict names whatever is left.
            wait_until(self._settled, timeout=self._size.patience)
        messages = [event for event in events if isinstance(event, plan.Message)]
        seconds = time.monotonic() - began
        return verdict.judge(self._doors, messages, self._inflicted, seconds)

    def _say(self, message):
        tool = [{"shell": f"echo {message.marker} >> log"}] if message.runs_tool else []
        steps = script(*tool, {"text": verdict.answer_to(message.marker)})
        self._doors[message.bot].owner.say(f"{verdict.request(message.marker)} {steps}")

    def _inflict(self, fault):
        target = fault.node if fault.kind in ("kill", "freeze") else fault.kind
        if target in self._broken:
            self._clock.enter(1, 0, self._inflict, [fault])
            return
        self._broken.add(target)
        self._inflicted.append(fault.kind)
        undo = getattr(self, f"_{fault.kind}")(fault)
        self._clock.enter(fault.seconds, 0, self._mend, [target, undo])

    def _mend(self, target, undo):
        undo()
        self._broken.remove(target)
        self._restart_dead_nodes()

    def _restart_dead_nodes(self):
        """As a service manager would. A node also exits if it starts without its database."""
        for index, node in enumerate(self._nodes):
            if index not in self._broken and node.process.poll() is not None:
                self._nodes[index] = self._yard.start(wait=False)

    def _kill(self, fault):
        if self._nodes[fault.node].process.poll() is None:
            self._nodes[fault.node].kill()
        return lambda: None

    def _freeze(self, fault):
        process = self._nodes[fault.node].process
        process.send_signal(signal.SIGSTOP)
        return lambda: process.send_signal(signal.SIGCONT)

    def _redis(self, fault):
        self._yard.redis.stop()
        return self._yard.redis.start

    def _postgres(self, fault):
        self._server.stop()
        return self._server.start

    def _flood(self, fault):
        return self._fail_everywhere({"status": 429})

    def _drop(self, fault):
        """Some calls are cut before they take effect, and some after."""
        return self._fail_everywhere({"drop": True}, {"drop": True, "delivered": True})

    def _fail_everywhere(self, *ways):
        rules = [door.telegram.fail("*", times=2, **way) for door in self._doors for way in ways]
        return lambda: [rule.clear() for rule in rules]

    def _settled(self):
        self._restart_dead_nodes()
        return not (
            any(door.telegram.pending for door in self._doors)
            or Turn.objects.filter(state__in=Turn.OPEN).exists()
            or Outgoing.objects.filter(state=Outgoing.State.PENDING).exists()
        )
