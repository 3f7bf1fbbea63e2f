import os
import plistlib
from pathlib import Path

from botyard.ops.service.plan import CRASH_LIMIT, CRASH_MINUTES, RESTART_SECONDS, Plan, Unit

LABEL = "botyard"

# launchd would restart a crashing job for ever. This counts recent starts, and past the limit
# exits with success, which is final.
_GUARD = f"""\
starts="$BOTYARD_HOME/starts" output="$BOTYARD_HOME/launchd.log"
mkdir -p "$starts" && find "$starts" -type f -mmin +{CRASH_MINUTES} -delete
if [ $(ls "$starts" | wc -l) -ge {CRASH_LIMIT} ]; then
    rm -r "$starts"
    echo "Botyard keeps crashing. Run botyard doctor, then botyard service install." >>"$output"
    exit 0
fi
mktemp "$starts/XXXXXX" >/dev/null
exec "$@" >"$output" 2>&1
"""


def unit(*, system: bool) -> Unit:
    folder = Path("/Library/LaunchDaemons") if system else Path.home() / "Library/LaunchAgents"
    path, domain = folder / f"{LABEL}.plist", "system" if system else f"gui/{os.getuid()}"
    return Unit(
        path=path,
        start=(("launchctl", "bootstrap", domain, str(path)),),
        stop=("launchctl", "bootout", f"{domain}/{LABEL}"),
    )


def render(plan: Plan) -> str:
    job = {
        "Label": LABEL,
        "ProgramArguments": ["/bin/sh", "-c", _GUARD, LABEL, *plan.argv],
        "EnvironmentVariables": plan.variables,
        "WorkingDirectory": "/",
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_SECONDS,
        "ExitTimeOut": plan.stop_seconds,
        **({"UserName": plan.user} if plan.user else {}),
    }
    return plistlib.dumps(job).decode()
