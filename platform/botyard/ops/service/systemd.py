import os
from pathlib import Path

from botyard.ops.service.plan import CRASH_LIMIT, CRASH_MINUTES, RESTART_SECONDS, Plan, Unit

NAME = "botyard.service"

_COMMON = """\
# Written by `botyard service install`. Settings and secrets belong in the home's .env.
[Unit]
Description=Botyard
StartLimitIntervalSec={window}
StartLimitBurst={crashes}
{network}
[Install]
WantedBy={target}

[Service]
Type=exec
ExecStart={command}
Environment={variables}
WorkingDirectory=/
Restart=always
RestartSec={pause}
TimeoutStopSec={stop}
# Only the node is asked to stop, so that its agents can finish their turns.
KillMode=mixed
# A sandbox that runs out of memory ends alone.
OOMPolicy=continue
LimitNOFILE=65536
TasksMax=16384
NoNewPrivileges=yes
"""
_NETWORK = """\
Wants=network-online.target
After=network-online.target postgresql.service redis-server.service
"""
# A user's own manager cannot apply these without a user namespace, which hides other owners.
_SYSTEM = """\
User={user}
CapabilityBoundingSet=
PrivateTmp=yes
ProtectSystem=full
ProtectControlGroups=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
# The sandbox makes namespaces and mounts its own /proc, and agents compile code as they run.
# So leave out RestrictNamespaces, ProtectKernelTunables, ProtectKernelLogs, ProtectHostname,
# ProcSubset, SystemCallFilter=@system-service and MemoryDenyWriteExecute.
"""


def unit(*, system: bool) -> Unit:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folder = Path("/etc/systemd/system") if system else config / "systemd/user"
    systemctl = ("systemctl",) if system else ("systemctl", "--user")
    reload = (*systemctl, "daemon-reload")
    return Unit(
        path=folder / NAME,
        start=(reload, (*systemctl, "enable", NAME), (*systemctl, "restart", NAME)),
        stop=(*systemctl, "disable", "--now", NAME),
        forget=reload,
        advice="" if system else "To keep it running after you log out: loginctl enable-linger",
    )


def render(plan: Plan) -> str:
    program, *arguments = plan.argv
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    text = _COMMON.format(
        window=CRASH_MINUTES * 60,
        crashes=CRASH_LIMIT,
        network=_NETWORK if plan.user else "",
        target="multi-user.target" if plan.user else "default.target",
        command=" ".join(map(_quote, words)),
        variables=" ".join(_quote(f"{name}={value}") for name, value in plan.variables.items()),
        pause=RESTART_SECONDS,
        stop=plan.stop_seconds,
    )
    return text + (_SYSTEM.format(user=plan.user) if plan.user else "")


def _quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
