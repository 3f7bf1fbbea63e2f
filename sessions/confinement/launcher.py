"""How a program is started in a workspace, whatever the confinement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Place:
    """The directories of one session. A confined program sees each at the same path."""

    root: Path
    """The workspace."""
    cwd: Path
    """The root, or a directory within it."""
    home: Path
    """HOME, for tools and their caches. It lasts as long as the workspace."""
    state: Path
    """The agent's configuration and transcript, for this session alone."""
    shared: Path
    """Files that the node hands to this session. Read-only in a sandbox."""
    private: Path
    """The node's own files for this session. Hidden in a sandbox."""

    def make(self) -> None:
        """Create the missing directories, for this user alone.

        `cwd` is left out: the path to it is the agent's, and may lead through a symlink.
        """
        for path in (self.root, self.home, self.state, self.shared, self.private):
            make_private(path)


def make_private(directory: Path) -> None:
    """Like `mkdir -p`, with mode 0700 on every directory that it creates."""
    if not directory.parent.exists():
        make_private(directory.parent)
    directory.mkdir(mode=0o700, exist_ok=True)


@dataclass(frozen=True, slots=True)
class Command:
    """Run `argv` with exactly `env`, in `cwd`. Secrets are in `env`, never in `argv`."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(repr=False)
    cwd: Path


class Launcher(Protocol):
    @property
    def place(self) -> Place: ...

    @property
    def confined(self) -> bool:
        """Whether the operating system keeps programs inside their place."""

    def command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        programs: Sequence[Path] = (),
    ) -> Command:
        """Wrap `argv` so that it starts from an empty environment and dies with the node.

        `programs` are files or folders of the host that it needs to read, such as its binary.
        """

    async def kill(self) -> None:
        """End every process started from this launcher's commands, detached ones included."""
