"""Snapshots of the workspace on either side of each turn that uses a tool."""

import asyncio
import time

from botyard.core.concurrency import Tasks
from botyard.core.db import db_patiently
from sessions.confinement.snapshots import SnapshotError, Snapshots
from sessions.models import Turn, Workspace
from sessions.runtime.recorder import Recorder

# The first tool waits for the snapshot, so one that takes longer is given up.
PATIENCE_SECONDS = 45
PRUNE_SECONDS = 24 * 3600

_pruned_at: dict[int, float] = {}


def snapshots_of(workspace: Workspace) -> Snapshots:
    return Snapshots(workspace.own_dir / "snapshots", workspace.root, workspace.hidden_paths)


class History:
    def __init__(self) -> None:
        self._tasks = Tasks()
        self._failed = False

    async def before(self, recorder: Recorder) -> None:
        await self.settled()
        if self._failed:
            return
        try:
            await self._take(recorder.turn, "files_before")
        except SnapshotError as error:
            # Not tried again for now, or every turn would wait to fail in the same way.
            self._failed = True
            recorder.note(f"No snapshot was taken, so /revert cannot restore files. {error}")

    def after(self, turn: Turn) -> None:
        if turn.files_before:
            self._tasks.spawn(self._conclude(turn))

    async def settled(self) -> None:
        await self._tasks.wait()

    async def close(self) -> None:
        await self._tasks.close()

    async def _conclude(self, turn: Turn) -> None:
        workspace, now = turn.session.workspace, time.monotonic()
        try:
            await self._take(turn, "files_after")
            if now - _pruned_at.get(workspace.pk, -PRUNE_SECONDS) >= PRUNE_SECONDS:
                _pruned_at[workspace.pk] = now
                await snapshots_of(workspace).prune()
        except SnapshotError:
            self._failed = True

    async def _take(self, turn: Turn, field: str) -> None:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                snapshot = await snapshots_of(turn.session.workspace).take()
        except TimeoutError:
            raise SnapshotError("It took too long: add large folders to .gitignore.") from None
        setattr(turn, field, snapshot)
        await db_patiently(turn.save, update_fields=[field])
