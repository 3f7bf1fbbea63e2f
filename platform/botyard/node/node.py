"""The life of a node's loop: join, sweep, drain and leave."""

import asyncio
import logging
import socket
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

from django.conf import settings
from django.db import DatabaseError

from bots.runtime.host import BotHost
from bots.voice.host import VoiceHost
from botyard.core import chores, leases
from botyard.core.concurrency import Tasks, supervise
from botyard.core.db import db, db_patiently
from botyard.core.doorbell import doorbell
from botyard.core.placement import Placer
from botyard.core.tasks import tick
from botyard.node import announce, roles, warmup, web
from sessions.confinement import warden
from sessions.runtime.host import SessionHost

SWEEP_SECONDS = 1
RENEW_SECONDS = 2
WATCH_SECONDS = 0.1
FLUSH_SECONDS = 3

logger = logging.getLogger(__name__)


class Node:
    def __init__(self, node_roles: Sequence[str], listener: socket.socket | None) -> None:
        self._roles = node_roles
        self._listener = listener
        self._placer = Placer()
        self._deadline: float | None = None

    def stop(self, seconds: float) -> None:
        """From any thread: let running turns have this long, then end."""
        deadline = time.monotonic() + seconds
        self._deadline = min(deadline, self._deadline or deadline)

    async def run(self) -> None:
        tasks = Tasks()
        doorbell.attach(asyncio.get_running_loop())
        try:
            tasks.spawn(doorbell.send_forever())
            if settings.CLUSTERED:
                tasks.spawn(supervise(doorbell.receive_forever))
            await db_patiently(chores.enrol)
            tasks.spawn(self._serve_web())
            while self._deadline is None:
                await self._hold_leases()
        finally:
            await self._placer.close()
            await tasks.close()
            doorbell.attach(None)

    async def _serve_web(self) -> None:
        """Requests queue on the socket meanwhile, so a node that answers is a warm one."""
        await db_patiently(announce.node, web=self._listener is not None)
        if roles.SESSIONS in self._roles:
            await warmup.warm_up()
        if self._listener:
            async with web.serve(self._listener):
                await asyncio.Event().wait()

    async def _hold_leases(self) -> None:
        """Work under one node id, until asked to stop or until its leases lapse."""
        await db_patiently(leases.join, self._roles)
        bots = BotHost(self._placer, announce.bot, returning=not await db(leases.has_company))
        sessions = SessionHost(self._placer, hosting=roles.SESSIONS in self._roles)
        voice, loops = VoiceHost(self._placer), Tasks()
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._leave)
            for part in (loops, bots, voice, sessions):
                stack.push_async_callback(part.close)
            bots.start()
            voice.start()
            await sessions.start()
            loops.spawn(supervise(self._renew, every=RENEW_SECONDS))
            for sweep in (bots.sweep, sessions.sweep, voice.sweep, self._offer_chores):
                loops.spawn(supervise(sweep, every=SWEEP_SECONDS))
            while leases.holder.valid() and not self._drained(sessions):  # noqa: ASYNC110
                await asyncio.sleep(WATCH_SECONDS)
            if not leases.holder.valid():
                logger.warning("This node lost its leases; it lets go of everything and rejoins")
                return
            # Bots go last: they carry the approvals that turns need, and the turns' last words.
            await sessions.close()
            await bots.drain(FLUSH_SECONDS)

    def _drained(self, sessions: SessionHost) -> bool:
        if self._deadline is None:
            return False
        return sessions.drain() or time.monotonic() > self._deadline

    async def _renew(self) -> None:
        try:
            await db(leases.renew)
        except leases.LeaseLost:
            leases.holder.until = 0
            raise
        if settings.CLUSTERED:
            warden.beat(leases.holder.until - time.monotonic())
            await db(leases.bury_dead_nodes)

    async def _offer_chores(self) -> None:
        for name in await db(chores.due):
            self._placer.place(tick, name, roles.CHORES)

    async def _leave(self) -> None:
        with suppress(DatabaseError):
            await db(leases.leave)
