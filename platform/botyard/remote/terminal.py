"""One terminal: its link, what it holds, and what has arrived for it."""

import asyncio
import socket
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from botyard.core.errors import Refused
from botyard.remote import pins, wire
from botyard.remote.client import Platform, bot_path
from botyard.remote.link import REFUSED, Link
from botyard.remote.mailbox import Mailbox

LEAVE_SECONDS = 1.5


class Terminal:
    """It reaches out only once a tool is used, so an unused one costs the platform nothing."""

    def __init__(self, directory: Path, tasks: asyncio.TaskGroup) -> None:
        self.directory = directory
        self.holding: list[str] = []
        self.mailbox = Mailbox(lambda ids: self.tell(wire.Acknowledge(ids=ids)))
        self._tasks = tasks
        self._link: Link | None = None
        self._refused = False
        self._recent: deque[wire.Delivery] = deque(maxlen=1000)

    @cached_property
    def platform(self) -> Platform:
        return Platform.from_environment()

    @property
    def link(self) -> Link:
        if self._refused:
            raise Refused(REFUSED)
        if self._link is None:
            label, directory = socket.gethostname(), str(self.directory)
            hello = wire.Hello(key=uuid4(), label=label, directory=directory)
            self._link = Link(self.platform, hello, self._update)
            self._tasks.create_task(self._stay_linked(self._link))
        return self._link

    def tell(self, call: wire.Call) -> None:
        """Make a call in the background, however long the platform is away."""
        if not self._refused:
            self._tasks.create_task(_quietly(self.link.call(call, None)))

    async def post(self, bot: str, action: str, **options: Any) -> Any:
        return await asyncio.to_thread(
            self.platform.json, "POST", bot_path(bot, action), **options
        )

    def heard(self, **meta: object) -> list[dict[str, str]]:
        """The details of recent messages that match, oldest first."""
        return [each.meta for each in self._recent if each.matches(meta)]

    def choose_bot(self, named: str, **meta: object) -> str:
        """A person's chat has one id with every bot, so it never guesses between two."""
        if named:
            return named
        candidates = {each["bot"] for each in self.heard(**meta)} or set(self.holding)
        if len(candidates) == 1:
            return candidates.pop()
        if not candidates and (default := pins.find(self.directory).default):
            return default
        raise Refused(
            f"Say which bot, with `bot`: {', '.join(sorted(candidates)) or 'see status'}."
        )

    async def leave(self) -> None:
        if self._link and self._link.open:
            await _quietly(self._link.call(wire.Disconnect(), LEAVE_SECONDS))

    def _update(self, state: wire.State) -> None:
        self.holding = state.holding
        self._recent.extend(each for each in state.new if each.kind == "message")
        self.mailbox.update(state)

    async def _stay_linked(self, link: Link) -> None:
        await link.run()
        self._refused = True
        if self.holding:
            self.holding = []
            meta = {"event": "token_refused"}
            self.mailbox.interrupt(wire.Delivery(id="", kind="notice", text=REFUSED, meta=meta))


async def _quietly(call: Coroutine[Any, Any, object]) -> None:
    with suppress(Refused):
        await call
