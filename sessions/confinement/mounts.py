"""The file system that a sandbox sees, as arguments for bubblewrap."""

import functools
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

Access = Literal["write", "read", "hide"]

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Named one by one: the rest of /etc describes the host, and pip.conf or npmrc can hold tokens.
_ETC = (
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "fonts",
    "java-*",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "python3*",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
)


@functools.cache
def system_paths() -> tuple[Path, ...]:
    """The host's programs, libraries and public settings."""
    roots = [Path(name) for name in _SYSTEM if not Path(name).is_symlink()]
    settings = [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    return tuple(path for path in roots + settings if path.exists())


def system_links() -> list[str]:
    links = [path for path in map(Path, _SYSTEM) if path.is_symlink()]
    return [word for link in links for word in ("--symlink", str(link.readlink()), str(link))]


@functools.cache
def root_only(*trees: Path) -> tuple[Path, ...]:
    """What only root may read in `trees`, if this node is root.

    A root node's sandbox has no capabilities, but the kernel still takes it for the owner of
    root's files. That keeps the workspace writable, and makes these need a mask.
    """
    if os.geteuid() != 0:
        return ()
    # Each sandbox has its own processes and network, so the host's are not there to mask.
    skipped = ["(", "-path", "/proc/[0-9]*", "-o", "-path", "/proc/sys/net", ")", "-prune"]
    closed = ["-perm", "-u=r", "!", "-perm", "-o=r", "-print0", "-prune"]
    found = subprocess.run(
        ["find", *trees, *skipped, "-o", *closed],
        env={"PATH": os.defpath},
        capture_output=True,
        check=False,
    )
    return tuple(Path(os.fsdecode(name)) for name in found.stdout.split(b"\0") if name)


def mask(path: Path) -> list[str]:
    # Mounted without device access, /dev/null cannot even be opened.
    return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]


def arrange(
    writable: Iterable[Path], readable: Iterable[Path], hidden: Iterable[Path]
) -> list[str]:
    """Mount each path at its own place, and mask the hidden ones wherever they would show."""
    plan = _plan(list(writable), list(readable), hidden)
    arguments: list[str] = []
    sealed: list[str] = []
    for path, access in sorted(plan.items()):
        outer = next((parent for parent in path.parents if parent in plan), None)
        if outer is not None and plan[outer] == access != "write":
            continue
        if outer is not None and plan[outer] == "write":
            # A mount point cannot be renamed. Otherwise an agent could move a parent of this
            # path, and its next sandbox would mask or mount something else.
            for step in reversed(path.parents[: path.parents.index(outer)]):
                if str(step) not in arguments:
                    arguments += ["--bind", str(step), str(step)]
        if access == "hide":
            arguments += mask(path)
            sealed += ["--remount-ro", str(path)] if path.is_dir() else []
        else:
            arguments += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
    return arguments + sealed


def _plan(
    writable: list[Path], readable: list[Path], hidden: Iterable[Path]
) -> dict[Path, Access]:
    secrets = [path.resolve() for path in hidden if path.exists()]
    plan: dict[Path, Access] = dict.fromkeys(readable, "read")
    for visible in (*readable, *writable):
        real = visible.resolve()
        for secret in secrets:
            if secret.is_relative_to(real):
                plan[visible / secret.relative_to(real)] = "hide"
    for path in writable:
        if plan.get(path) != "hide":
            plan[path] = "write"
    return plan
