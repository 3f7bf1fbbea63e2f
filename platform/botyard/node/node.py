"""The life of a node's loop: join, sweep, drain and leave."""

import asyncio
import logging
import math
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress

from django.conf import settings
from django.db import DatabaseError, InterfaceError

from bots.runtime.host import BotHost
from bots.voice.host import VoiceHost
from botyard.core import chores, leases, membership
from botyard.core.concurrency import Tasks, supervise
from botyard.core.db import db, db_patiently
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from botyard.core.placement import Placer
from botyard.core.tasks import tick
from botyard.node import announce, heartbeat, roles, warmup, web
from sessions.runtime.host import SessionHost

SWEEP_SECONDS = 1
WATCH_SECONDS = 0.1
FLUSH_SECONDS = 3

logger = logging.getLogger(__name__)


class Node:
    def __init__(self, node_roles: Sequence[str], listener: socket.socket | None) -> None:
        self._roles = node_roles
        self._listener = listener
        self._placer = Placer(roles.queues(node_roles))
        self._deadline = math.inf

    def stop(self, seconds: float) -> None:
        """From any thread: let running turns have this long, then end."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    async def run(self) -> None:
        tasks = Tasks()
        doorbell.attach(asyncio.get_running_loop())
        try:
            tasks.spawn(doorbell.send_forever())
            tasks.spawn(supervise(doorbell.receive_forever))
            await db_patiently(chores.enrol)
            tasks.spawn(self._serve_web())
            while self._deadline == math.inf:
                await self._hold_leases()
        finally:
            await self._placer.close()
            await tasks.close()
            doorbell.attach(None)

    async def _serve_web(self) -> None:
        """Requests queue on the socket meanwhile, so a node that answers is a warm one."""
        try:
            await db_patiently(announce.node, web=self._listener is not None)
        except Refused as refusal:
            logger.warning("%s", refusal)
        if roles.SESSIONS in self._roles:
            await warmup.warm_up()
        if self._listener:
            async with web.serve(self._listener):
                await asyncio.Event().wait()

    async def _hold_leases(self) -> None:
        """Work under one node id, until asked to stop or until its leases lapse."""
        await db_patiently(membership.join, self._roles)
        alone = not await db_patiently(leases.has_company)
        bots = BotHost(
            self._placer, announce.bot, hosting=roles.BOTS in self._roles, returning=alone
        )
        sessions = SessionHost(self._placer, hosting=roles.SESSIONS in self._roles)
        voice, loops = VoiceHost(self._placer), Tasks()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._leave)
            for part in (loops, bots, voice, sessions):
                stack.push_async_callback(part.close)
            bots.start()
            voice.start()
            await sessions.start()
            loops.spawn(supervise(heartbeat.beat))
            sweeps = [bots.sweep, sessions.sweep, voice.sweep, self._offer_chores]
            for sweep in [*sweeps, self._watch_peers] if settings.CLUSTERED else sweeps:
                loops.spawn(supervise(sweep, every=SWEEP_SECONDS))
            if await _while_leased(lambda: self._deadline == math.inf):
                leases.holder.draining = True
                loops.spawn(_hand_over(bots))
            if await _while_leased(lambda: not self._drained(sessions)):
                # Bots that no other node took go last: they carry the approvals that turns
                # need, and the turns' last words.
                await sessions.close()
                await bots.drain(FLUSH_SECONDS)
            else:
                logger.warning("This node lost its leases; it lets go of everything and rejoins")

    def _drained(self, sessions: SessionHost) -> bool:
        return sessions.drain() or time.monotonic() > self._deadline

    async def _watch_peers(self) -> None:
        await db(membership.bury_dead_nodes)
        self._placer.other_queues = await db(roles.consumed_queues)

    async def _offer_chores(self) -> None:
        for name in await db(chores.due):
            self._placer.place(tick, name, roles.CHORES)

    async def _leave(self) -> None:
        with suppress(DatabaseError, InterfaceError):
            await db(membership.leave)


async def _while_leased(condition: Callable[[], bool]) -> bool:
    """Wait while the condition holds. False if the leases lapsed first."""
    while leases.holder.valid() and condition():  # noqa: ASYNC110
        await asyncio.sleep(WATCH_SECONDS)
    return leases.holder.valid()


async def _hand_over(bots: BotHost) -> None:
    await db_patiently(membership.announce_draining)
    await bots.sweep()
