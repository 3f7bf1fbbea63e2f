"""Snapshots of a workspace, kept in a git directory outside it.

The work is done by `snapshotter`, in a process of its own: a scan of a large workspace would
otherwise compete with the node's event loop, and a hostile one could not be stopped.
"""

import asyncio
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sessions.confinement.host import host_path
from sessions.confinement.launcher import Command
from sessions.confinement.snapshotter import LEFT_OUT, SnapshotError
from sessions.confinement.spawn import outcome_of

__all__ = ["LEFT_OUT", "SnapshotError", "Snapshots"]

_TIMEOUT = 300


class Snapshots:
    """Any number of sessions and nodes may share `git_dir`. Every method raises `SnapshotError`.

    `hidden` are the paths that the workspace's sandbox masks. They are left out as well.
    """

    def __init__(self, git_dir: Path, root: Path, hidden: Sequence[Path] = ()) -> None:
        self._paths = [str(path.absolute()) for path in (git_dir, root, *hidden)]

    async def take(self) -> str:
        """Returns the snapshot's id. A workspace that has not changed gets the same one."""
        return str(await self._ask("take"))

    async def restore(self, id: str) -> list[str]:
        """Put the files back as they were. Returns the paths that had to stay as they are."""
        # Half a restore is worse than either whole, so cancelling does not stop it.
        return list(await asyncio.shield(self._ask("restore", id)))

    async def diff(self, a: str, b: str) -> str:
        """A unified diff, cut off with a note after a megabyte."""
        return str(await self._ask("diff", a, b))

    async def changed(self, a: str, b: str) -> list[tuple[str, str]]:
        """Pairs of a status (A, M or D) and a path from the root."""
        return [(status, path) for status, path in await self._ask("changed", a, b)]

    async def prune(self, *, days: float = 30, keep: int = 500) -> int:
        """Drop those last taken over `days` ago, or beyond the newest `keep`. Says how many."""
        return int(await self._ask("prune", days, keep))

    async def _ask(self, *request: object) -> Any:
        path = host_path()
        if shutil.which("git", path=path) is None:
            raise SnapshotError("Snapshots need git. Install it on the machine that runs Botyard.")
        python = (sys.executable, "-E", "-S", "-X", "utf8", "-m", f"{__package__}.snapshotter")
        argv = (*python, json.dumps(request), *self._paths)
        worker = Command(argv, {"PATH": path}, Path(__file__).parents[2])
        try:
            code, answer, complaint = await outcome_of(worker, _TIMEOUT)
        except TimeoutError:
            raise SnapshotError(
                "The snapshot took too long. Add large generated folders to .gitignore."
            ) from None
        if code != 0:
            last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
            raise SnapshotError(last_line or "The snapshot was interrupted. Try again.")
        return json.loads(answer)
