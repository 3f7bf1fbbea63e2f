"""Starting programs in bubblewrap, with no network but the gateway and the egress guard."""

import asyncio
import functools
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from sessions.confinement import warden
from sessions.confinement.launcher import Command, Place
from sessions.confinement.limits import WATCHED, Limits
from sessions.confinement.marks import MARK, kill_marked
from sessions.confinement.mounts import arrange, mask, root_only, system_links, system_paths

__all__ = ["GATEWAY_URL", "Limits", "SandboxLauncher", "probe"]

_GATEWAY_PORT = 18731
_EGRESS_PORT = 18732
GATEWAY_URL = f"http://127.0.0.1:{_GATEWAY_PORT}"

_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_PROGRAMS = ("bwrap", "socat", "prlimit", "choom")
_DEFAULT_LIMITS = Limits()
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
    *("--die-with-parent", "--new-session"),
)
# Root owns the device files that a sandbox borrows, and so could chmod the host's /dev/null.
# bubblewrap cannot mount a device read-only, but it keeps the flag when it finds it set.
_SEAL_DEVICES = (
    *("unshare", "--map-root-user", "--mount", "sh", "-c"),
    *('mount -n -o remount,bind,ro /dev && exec "$@"', "sh"),
)

_BRIDGE = (
    "socat -d -d -b 65536 TCP4-LISTEN:{port},bind=127.0.0.1,fork,nodelay,backlog=128"
    " UNIX-CONNECT:/run/bridges/{port} 2>&1 >/dev/null &"
)
# socat announces that it is listening, so the program starts the moment all the bridges are up.
_OPEN_BRIDGES = """
{{ trap '' PIPE; {bridges} }} </dev/null | {{
    waiting={count}
    while [ $waiting -gt 0 ]; do
        read -r line || exit 1
        case $line in
            *" listening on "*) waiting=$((waiting - 1)) ;;
            *" E "*) echo "$line" >&2; exit 1 ;;
        esac
    done
}} || exit 125
"""
# The program's variables travel folded into one. Set on bubblewrap itself, a workspace's
# LD_PRELOAD would run on the host; given as arguments, its secrets would show in `ps`.
_START = f'eval "unset SANDBOX_ENV {MARK} {WATCHED}; $SANDBOX_ENV"; exec "$@"'


class SandboxLauncher:
    """`gateway` and `egress` are Unix sockets, which must exist by the time a command runs."""

    confined = True

    def __init__(
        self,
        place: Place,
        *,
        env: Mapping[str, str] | None = None,
        mounts: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        gateway: Path | None,
        egress: Path | None,
        limits: Limits = _DEFAULT_LIMITS,
    ) -> None:
        self.place = place
        self._env = dict(env or {})
        self._mounts = tuple(mounts)
        self._hidden = tuple(hidden)
        self._limits = limits
        bridges = {_GATEWAY_PORT: gateway, _EGRESS_PORT: egress}
        self._bridges = {port: path for port, path in bridges.items() if path is not None}
        self._mark = warden.launcher_mark()

    def command(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        programs: Sequence[Path] = (),
    ) -> Command:
        self.place.make()
        limits = self._limits
        wrapped = (
            # When the machine runs out of memory, the kernel takes a sandbox before the node.
            *(_find("choom"), "-n", "800", "--"),
            *(_SEAL_DEVICES if os.geteuid() == 0 else ()),
            *(_find("bwrap"), *_ISOLATION, *self._file_system(programs)),
            *("--chdir", str(self.place.cwd), "--"),
            *("prlimit", f"--nproc={limits.processes}", f"--fsize={limits.file_size}", "--core=0"),
            *("sh", "-c", self._script(), "sandbox", *argv),
        )
        outer = {
            "PATH": _PATH,
            "SANDBOX_ENV": _exports({**self._defaults(), **self._env, **(env or {})}),
            WATCHED: f"{limits.memory} {limits.processes}",
            MARK: warden.command_mark(self._mark),
        }
        return Command(wrapped, outer, self.place.cwd)

    async def kill(self) -> None:
        await asyncio.to_thread(kill_marked, self._mark)

    def _script(self) -> str:
        if not self._bridges:
            return _START
        bridges = " ".join(_BRIDGE.format(port=port) for port in self._bridges)
        return _OPEN_BRIDGES.format(bridges=bridges, count=len(self._bridges)) + _START

    def _file_system(self, programs: Sequence[Path]) -> list[str]:
        place = self.place
        arguments = [*system_links(), "--proc", "/proc", "--dev", "/dev"]
        for path in root_only(Path("/proc")):
            arguments += mask(path)
        for scratch in ("/tmp", "/dev/shm"):
            arguments += ["--size", str(self._limits.tmp_size), "--tmpfs", scratch]
        arguments += arrange(
            writable=(place.root, place.home, place.state),
            readable=(*system_paths(), *self._mounts, *programs, place.shared),
            hidden=(*root_only(*system_paths()), *self._hidden, place.private),
        )
        for name, text in _identity(place.home).items():
            source = place.private / f"etc-{name}"
            if not source.exists() or source.read_text() != text:
                source.write_text(text)
            arguments += ["--ro-bind", str(source), f"/etc/{name}"]
        for port, path in self._bridges.items():
            arguments += ["--ro-bind", str(path), f"/run/bridges/{port}"]
        # Left writable, / and /dev would be memory without a limit.
        for sealed in ("/proc", "/dev", "/"):
            arguments += ["--remount-ro", sealed]
        return arguments

    def _defaults(self) -> dict[str, str]:
        local = self.place.home / ".local"
        tools = [str(path / "bin") for path in self._mounts if (path / "bin").is_dir()]
        variables = {
            "PATH": os.pathsep.join([str(local / "bin"), *tools, _PATH]),
            "HOME": str(self.place.home),
            "USER": "agent",
            "LANG": "C.UTF-8",
            # The system is read-only, so global installs go to the home, which persists.
            "NPM_CONFIG_PREFIX": str(local),
            "PIP_BREAK_SYSTEM_PACKAGES": "1",
        }
        if _EGRESS_PORT in self._bridges:
            url = f"http://127.0.0.1:{_EGRESS_PORT}"
            proxy = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
            variables |= proxy | {name.upper(): value for name, value in proxy.items()}
        return variables


def _identity(home: Path) -> dict[str, str]:
    """Files for /etc that describe the sandbox in place of the host."""
    return {
        "passwd": f"agent:x:1000:1000:Agent:{home}:/bin/bash\n",
        "group": "agent:x:1000:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "gitconfig": "[user]\nname = Agent\nemail = agent@sandbox.invalid\n",
    }


def _exports(variables: Mapping[str, str]) -> str:
    for name in variables:
        if not _VARIABLE.fullmatch(name):
            raise ValueError(f"{name!r} cannot name a variable. Use letters, digits and _.")
    return "export " + shlex.join(f"{name}={value}" for name, value in variables.items())


def _find(program: str) -> str:
    return shutil.which(program, path=_PATH) or program


@functools.cache
def probe() -> str:
    """Start a real sandbox. Returns "" if that works, and otherwise why not and what to do."""
    if sys.platform != "linux":
        return (
            "The sandbox needs Linux. On macOS, use host confinement, or run Botyard in Docker "
            "or a Linux virtual machine."
        )
    if missing := [name for name in _PROGRAMS if shutil.which(name, path=_PATH) is None]:
        return (
            f"The sandbox needs {' and '.join(missing)}. On Debian or Ubuntu, run "
            "`sudo apt install bubblewrap socat util-linux`."
        )
    try:
        failure = _trial()
    except (OSError, subprocess.TimeoutExpired) as error:
        failure = getattr(error, "strerror", None) or "it timed out"
    return failure and f"The sandbox does not start ({failure}). {_remedy(failure)}"


def _trial() -> str:
    with (
        tempfile.TemporaryDirectory(prefix="botyard-", dir="/tmp") as name,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        base = Path(name)
        listener.bind(str(base / "socket"))
        root = base / "root"
        place = Place(root, root, base / "home", base / "state", base / "shared", base / "own")
        command = SandboxLauncher(place, gateway=base / "socket", egress=None).command(["true"])
        result = subprocess.run(
            command.argv,
            env=command.env,
            cwd=command.cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
    if result.returncode == 0:
        return ""
    return result.stderr.strip() or f"exit code {result.returncode}"


def _remedy(failure: str) -> str:
    if "Unknown option" in failure:
        return "Install bubblewrap 0.8 or later, as in Debian 12 and Ubuntu 24.04."
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        return (
            "Start the container with `--security-opt seccomp=unconfined --security-opt "
            "apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    apparmor = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if apparmor.exists() and apparmor.read_text().strip() == "1":
        return (
            "AppArmor restricts user namespaces, as on Ubuntu 24.04. Write `abi <abi/4.0>, "
            "profile botyard-bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` to "
            "/etc/apparmor.d/botyard and run `sudo systemctl reload apparmor`."
        )
    return (
        "Allow user namespaces. On Debian, run `sudo sysctl -w "
        "kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000`."
    )
