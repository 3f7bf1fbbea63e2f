"""What a service runs, as whom and where, whichever manager runs it."""

import os
import pwd
import sys
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

import botyard
from botyard.core.errors import Refused
from sessions.confinement.host import host_path
from sessions.directories import agents_can_write

RESTART_SECONDS = 5
CRASH_LIMIT, CRASH_MINUTES = 10, 5
# After its turns, a stopping node still sends their last words and finishes its chores.
STOP_MARGIN_SECONDS = 25


@dataclass(frozen=True, slots=True)
class Plan:
    argv: tuple[str, ...]
    variables: dict[str, str]
    """Never a secret, since anyone may read a unit. The rest comes from the home's `.env`."""
    stop_seconds: int
    user: str
    """Empty for a service of the user who installs it."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A service's file, and the commands that put it into and out of use."""

    path: Path
    start: tuple[tuple[str, ...], ...] = ()
    stop: tuple[str, ...] = ()
    forget: tuple[str, ...] = ()
    advice: str = ""


def draw(user: str) -> Plan:
    python, script = Path(sys.executable), Path(sys.argv[0]).absolute()
    for code in (python, script, Path(botyard.__file__)):
        if agents_can_write(code):
            raise Refused(
                f"{code} is in a workspace, so an agent could change what the service runs; "
                "install Botyard somewhere else, and run that copy."
            )
    folders = [Path(name) for name in host_path().split(os.pathsep)]
    path = os.pathsep.join(str(folder) for folder in folders if not agents_can_write(folder))
    plan = Plan(
        argv=(str(python), str(script), "runbot"),
        variables={"BOTYARD_HOME": str(settings.HOME), "PATH": path},
        stop_seconds=settings.DRAIN_SECONDS + STOP_MARGIN_SECONDS,
        user=user,
    )
    for word in (*plan.argv, *plan.variables.values()):
        if not word.isprintable():
            raise Refused(f"A service cannot use the path {word!r}; give it a plainer name.")
    return plan


def check_account(name: str) -> None:
    """A system service needs an ordinary user, and a home that is wholly that user's."""
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise Refused(
            f"There is no user {name!r}; make one with `sudo useradd --system --create-home NAME`."
        ) from None
    if account.pw_uid == 0:
        raise Refused("Agents must not run as root; name an ordinary user with --user.")
    home: Path = settings.HOME
    if any(path.lstat().st_uid != account.pw_uid for path in (home, *home.iterdir())):
        raise Refused(
            f"{home} is not wholly {name}'s; set BOTYARD_HOME to that user's Botyard home, "
            f"and run `sudo chown -R {name}:` on it."
        )


def variables_left_behind() -> list[str]:
    return sorted(n for n in os.environ if n.startswith("BOTYARD_") and n != "BOTYARD_HOME")
