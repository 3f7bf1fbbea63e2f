"""Decides when a delivery has reached the MCP client, and so may be acknowledged.

A client may read channel notifications, or call `wait_for_message`, and does not say which. A
notification has no receipt, and Claude Code drops it silently when channels are off. So one that
was pushed stays on offer to `wait_for_message` until the client shows that it has read it.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate

from botyard.remote.wire import Delivery, State

MOST_AT_ONCE = 20
# Clients cut a result short: Claude Code at 25,000 tokens, and Chinese costs one a character.
MOST_CHARACTERS = 20_000
MOST_PRESUMED = 500


class Mailbox:
    def __init__(self, acknowledge: Callable[[list[str]], None]) -> None:
        self._acknowledge = acknowledge
        self._unread: dict[str, Delivery] = {}
        self._pushed: set[str] = set()
        self._read: set[str] = set()
        self._presumed: list[Delivery] = []
        self._given_back: set[str] = set()
        """Unread again, though the platform has been told otherwise."""
        self._arrived = asyncio.Event()
        self._pushable = asyncio.Event()
        self._waiters = 0
        self._has_waited = self._reads_pushes = False

    def update(self, state: State) -> None:
        """Drop what is no longer ours, and take what a new socket repeats only once."""
        waiting = {*state.waiting, *self._given_back}
        self._unread = {id_: each for id_, each in self._unread.items() if id_ in waiting}
        self._pushed &= waiting
        self._read &= waiting
        self._unread |= {each.id: each for each in state.new if each.id not in self._read}
        self._arrived.set()
        self._pushable.set()

    async def wait(self, seconds: float) -> list[Delivery]:
        """Nothing is awaited after the last look, so a cancelled call takes nothing with it."""
        self._has_waited = True
        with self._waiting(), suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (self._presumed or self._on_offer()):
                    self._arrived.clear()
                    await self._arrived.wait()
        taken = _portion([*self._presumed, *self._on_offer()])
        del self._presumed[: len(taken)]
        return self._settle(taken)

    def give_back(self, deliveries: list[Delivery]) -> None:
        """The client cancelled a wait just as it returned these, and so ignores them."""
        returned = {each.id: each for each in deliveries}
        self._unread = returned | self._unread
        self._given_back.update(returned)
        self._pushed.difference_update(returned)
        self._arrived.set()
        self._pushable.set()

    def interrupt(self, notice: Delivery) -> None:
        """Withdraw everything, and leave one last notice."""
        self.update(State(holding=[], waiting=[notice.id], new=[notice]))

    async def next_push(self) -> Delivery:
        """A message is left to a `wait_for_message` that is under way."""
        while True:
            for each in self._unread.values():
                if each.id not in self._pushed and (each.kind == "verdict" or not self._waiters):
                    self._pushed.add(each.id)
                    return each
            self._pushable.clear()
            await self._pushable.wait()

    def pushed(self, delivery: Delivery) -> None:
        if self._reads_pushes or delivery.kind == "verdict":
            self._settle([delivery])

    def confirm_pushes(self) -> None:
        """The client is known to read notifications: from now on, pushing one delivers it."""
        self._reads_pushes, self._presumed = True, []
        self._settle(self._only_pushed())

    def cited(self, **meta: object) -> None:
        """The client named a message. If only a notification told it of that, it reads them."""
        if any(each.matches(meta) for each in (*self._only_pushed(), *self._presumed)):
            self.confirm_pushes()

    def answered(self, **meta: object) -> None:
        """A client that never waits wrote to a chat, so it has presumably read that chat.

        It may instead be about to wait for the first time, so those messages are kept for that.
        """
        if not self._has_waited:
            seen = self._settle([each for each in self._only_pushed() if each.matches(meta)])
            self._presumed = [*self._presumed, *seen][-MOST_PRESUMED:]

    def _on_offer(self) -> list[Delivery]:
        return [each for each in self._unread.values() if each.kind != "verdict"]

    def _only_pushed(self) -> list[Delivery]:
        return [each for each in self._on_offer() if each.id in self._pushed]

    def _settle(self, deliveries: list[Delivery]) -> list[Delivery]:
        if ids := [each.id for each in deliveries if self._unread.pop(each.id, None)]:
            self._read.update(ids)
            self._given_back.difference_update(ids)
            self._acknowledge(ids)
        return deliveries

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._waiters += 1
        try:
            yield
        finally:
            self._waiters -= 1
            self._pushable.set()


def _portion(deliveries: list[Delivery]) -> list[Delivery]:
    """As many as fit in one result, and at least one."""
    first = deliveries[:MOST_AT_ONCE]
    totals = accumulate(len(each.model_dump_json()) for each in first)
    return first[: max(1, sum(total <= MOST_CHARACTERS for total in totals))]
