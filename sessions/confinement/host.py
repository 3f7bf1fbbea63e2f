"""Starting programs directly on the host, for the operator's own workspaces."""

import asyncio
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from sessions.confinement import warden
from sessions.confinement.launcher import Command, Place
from sessions.confinement.marks import MARK, kill_marked

# Who the operator is, for git and the CLI's own login. None of them is a secret.
_INHERITED = ("USER", "LOGNAME", "TMPDIR", "LANG")
_LANG = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"


class HostLauncher:
    confined = False

    def __init__(self, place: Place, env: Mapping[str, str] | None = None) -> None:
        self.place = place
        self._env = dict(env or {})
        self._mark = warden.launcher_mark()

    def command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        programs: Sequence[Path] = (),
    ) -> Command:
        self.place.make()
        variables = {
            "PATH": host_path(),
            "HOME": str(Path.home()),
            "LANG": _LANG,
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **self._env,
            **(env or {}),
            MARK: warden.command_mark(self._mark),
        }
        return Command(tuple(argv), variables, self.place.cwd)

    async def kill(self) -> None:
        await asyncio.to_thread(kill_marked, self._mark)


def host_path() -> str:
    """The node's PATH without its virtualenv, and without entries relative to a workspace."""
    own = Path(sys.prefix, "bin") if sys.prefix != sys.base_prefix else None
    entries = [Path(entry) for entry in os.get_exec_path()]
    kept = [str(entry) for entry in entries if entry.is_absolute() and entry != own]
    return os.pathsep.join(dict.fromkeys([*kept, "/usr/local/bin", "/usr/bin", "/bin"]))
