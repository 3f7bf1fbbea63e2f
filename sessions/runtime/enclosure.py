"""A workspace's confinement, set up for one session and torn down after it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from django.conf import settings

from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import one_line
from sessions.confinement import sandbox
from sessions.confinement.egress import EgressGuard
from sessions.confinement.gateway import Gateway
from sessions.confinement.host import HostLauncher
from sessions.confinement.launcher import Launcher, Place
from sessions.confinement.run import run
from sessions.models import Session, Workspace
from sessions.runtime.blueprint import place_of
from sessions.variables import parse_variables

CLONE_SECONDS = 900
# Offers GIT_TOKEN as the password, so that it is in no URL, argument or file.
GIT_LOGIN = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": '!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f',
}

_cloning: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


@asynccontextmanager
async def enclose(
    session: Session, hidden: Sequence[Path], gateway: Gateway
) -> AsyncIterator[Launcher]:
    workspace, place = session.workspace, place_of(session)
    await asyncio.to_thread(_check, workspace, place)
    variables = parse_variables(workspace.variables)
    if "GIT_TOKEN" in variables:
        variables = GIT_LOGIN | variables
    async with AsyncExitStack() as stack:
        launcher: Launcher = HostLauncher(place, variables)
        if workspace.sandboxed:
            launcher = sandbox.SandboxLauncher(
                place,
                env=variables,
                mounts=[Path(line) for line in workspace.mounts.splitlines()],
                hidden=hidden,
                gateway=gateway.socket,
                egress=await _open_egress(stack, workspace, gateway.socket.parent),
            )
        stack.push_async_callback(launcher.kill)
        if workspace.git_url:
            await _clone(workspace, launcher)
        yield launcher


def _check(workspace: Workspace, place: Place) -> None:
    if workspace.sandboxed and (problem := sandbox.probe()):
        raise Refused(f"This workspace runs only in its sandbox. {problem}")
    if workspace.path and not (place.root.is_dir() and place.root.resolve() == place.root):
        raise Refused(
            f"The directory of workspace {workspace.name} is gone, or has become a link. "
            "Put it back, or choose another in the admin."
        )
    place.make()
    if not (place.cwd.is_dir() and place.cwd.resolve().is_relative_to(place.root)):
        raise Refused("This session's directory is gone. Send /cwd / to go back to the top.")


async def _open_egress(stack: AsyncExitStack, workspace: Workspace, sockets: Path) -> Path | None:
    if workspace.egress == Workspace.Egress.NONE:
        return None
    listed = workspace.egress == Workspace.Egress.DOMAINS
    domains = tuple(workspace.domains.replace(",", " ").split()) if listed else None
    socket = sockets / f"egress-{secrets.token_hex(6)}"
    await stack.enter_async_context(EgressGuard(socket, domains, settings.EGRESS_PROXY))
    return socket


async def _clone(workspace: Workspace, launcher: Launcher) -> None:
    async with _cloning.setdefault(workspace.pk, asyncio.Lock()):
        if await asyncio.to_thread(lambda: any(workspace.root.iterdir())):
            return
        argv = ["env", "GIT_TERMINAL_PROMPT=0", "git", "clone", "-q", "--", workspace.git_url, "."]
        finished = await run(launcher, argv, timeout=CLONE_SECONDS)
    if finished.code:
        cause = (
            "it took too long" if finished.timed_out else one_line(redact(finished.output), 300)
        )
        raise Refused(
            f"Could not clone {workspace.git_url} ({cause}). In the admin, check the workspace's "
            "git URL, its network setting and its GIT_TOKEN variable."
        )
