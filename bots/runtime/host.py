"""All the bots that this node holds."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.utils import timezone

from access.models import Pairing
from bots import hints, tasks
from bots.chat import comeback, menu
from bots.models import Bot, Download, Outgoing
from bots.runtime import shares
from bots.runtime.runner import BotRunner
from botyard.core import leases
from botyard.core.concurrency import Tasks, Wakeup, supervise
from botyard.core.db import db
from botyard.core.doorbell import doorbell
from botyard.core.placement import Placer
from sessions import hints as session_hints

# Polls that bring nothing are recorded together, so that idle bots cost few writes.
RECORD_POLLS_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Survey:
    holding: shares.Holding
    unsent: list[tuple[int, int]]
    strangers: list[int]
    downloading: list[int]


class BotHost:
    def __init__(
        self, placer: Placer, on_adopted: Callable[[Bot], None], *, hosting: bool, returning: bool
    ) -> None:
        """`returning` says that no other node was running, so the service has been down."""
        self._down_until = timezone.now() if returning else None
        self.runners: dict[int, BotRunner] = {}
        self._placer = placer
        self._hosting = hosting
        self._on_adopted = on_adopted
        self._tasks = Tasks()
        self._changed = Wakeup()
        self._sweeping = asyncio.Lock()
        self._polled: set[int] = set()
        self._record_at = 0.0
        self._draining = False

    def start(self) -> None:
        doorbell.listen(hints.UNOWNED, self._place)
        doorbell.listen(hints.CHANGED, self._note_change)
        doorbell.listen(hints.OUTBOX, partial(self._tell, BotRunner.send))
        doorbell.listen(hints.DOWNLOAD, partial(self._tell, BotRunner.download))
        doorbell.listen(hints.STRANGER, partial(self._tell, BotRunner.greet))
        doorbell.listen(session_hints.PREVIEW, partial(self._tell, BotRunner.preview))
        self._tasks.spawn(supervise(self._sweep_on_change))

    async def sweep(self) -> None:
        if not self._hosting:
            return
        async with self._sweeping:
            survey = await db(_survey)
            if not self._draining:
                await self._hand_over(survey.holding.surplus)
                await self._reconcile(survey.holding.kept)
            for bot_id, chat_id in survey.unsent:
                self._tell(BotRunner.send, bot_id, chat_id)
            for bot_id in survey.downloading:
                self._tell(BotRunner.download, bot_id)
            for bot_id in survey.strangers:
                self._tell(BotRunner.greet, bot_id)
            if self._polled and time.monotonic() > self._record_at:
                self._record_at = time.monotonic() + RECORD_POLLS_SECONDS
                polled = list(self._polled)
                self._polled.clear()
                await db(leases.held(Bot).filter(pk__in=polled).update, polled_at=timezone.now())

    async def drain(self, seconds: float) -> None:
        """Stop receiving, and give what is unsent a moment to go."""
        self._draining = True
        for runner in self.runners.values():
            runner.stop_receiving()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(r.sending for r in self.runners.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    async def close(self) -> None:
        self._draining = True
        await self._tasks.close()
        async with self._sweeping:
            while self.runners:
                await self.runners.popitem()[1].close()

    def _tell(self, method: Callable[..., None], bot_id: int, *args: object) -> bool:
        if runner := self.runners.get(bot_id):
            method(runner, *args)
        return runner is not None

    def _place(self, bot_id: int) -> bool:
        self._placer.place(tasks.adopt_bot, bot_id, tasks.QUEUE)
        return True

    def _note_change(self, bot_id: int) -> bool:
        self._changed.set()
        return bot_id in self.runners

    async def _sweep_on_change(self) -> None:
        await self._changed.wait()
        await self.sweep()

    async def _hand_over(self, ids: list[int]) -> None:
        """Each poll is closed before its lease is released, so Telegram never sees two."""
        if ids:
            leaving = [self.runners.pop(bot_id) for bot_id in ids if bot_id in self.runners]
            await asyncio.gather(*(runner.close_between_sends() for runner in leaving))
            await db(leases.held(Bot).filter(pk__in=ids).update, node=None)
            doorbell.ring_now(hints.CHANGED, ids[0])

    async def _reconcile(self, held: dict[int, int]) -> None:
        for bot_id, runner in list(self.runners.items()):
            if held.get(bot_id) != runner.revision or runner.failed:
                await self.runners.pop(bot_id).close_between_sends()
        if new := held.keys() - self.runners.keys():
            for bot in await db(self._adopt, new):
                self.runners[bot.pk] = BotRunner(bot, self._polled)
            for bot_id, chat_id in await db(_unsent):
                self._tell(BotRunner.send, bot_id, chat_id)
            self._record_at = 0

    @transaction.atomic
    def _adopt(self, ids: set[int]) -> list[Bot]:
        mine = leases.held(Bot).select_for_update(of=["self"], no_key=True)
        bots = list(mine.filter(pk__in=ids).select_related("policy").order_by("pk"))
        for bot in bots:
            menu.publish(bot)
            self._on_adopted(bot)
            if self._down_until:
                comeback.announce(bot, self._down_until)
        return bots


def _unsent() -> list[tuple[int, int]]:
    pending = Outgoing.objects.filter(state=Outgoing.State.PENDING, bot__in=leases.held(Bot))
    return list(pending.values_list("bot", "chat_id").distinct())


def _survey() -> Survey:

    owed = Pairing.objects.filter(asked_at__isnull=False, denied=False)
    return Survey(
        holding=shares.settle(),
        unsent=_unsent(),
        downloading=list(Download.objects.values_list("bot", flat=True).distinct()),
        strangers=list(owed.values_list("policy__bot", flat=True).distinct()),
    )
