"""Commands that run a program of the person's choosing, with no agent."""

import asyncio
import os
import sys
from pathlib import Path

from access import audit
from access.actions import allowlist
from bots.chat import conversation, errands
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.telegram.rendering import Part, pre
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import one_line, storable
from sessions import extensions
from sessions.actions.errands import send_errand
from sessions.confinement.launcher import Command
from sessions.confinement.run import Finished, run
from sessions.confinement.spawn import outcome_of
from sessions.models import Session, Workspace
from sessions.runtime.blueprint import hidden_from, terms_differ
from sessions.runtime.errands import restoring

SECONDS = 120
CHECK_SECONDS = 0.5
SHOWN = 3000
MAX_OUTPUT = 1_000_000
SCREEN_VARIABLES = ("DISPLAY", "XAUTHORITY", "HOME")
_GRAB = """
import sys, mss, mss.tools
with mss.mss() as screens:
    if int(sys.argv[1]) >= len(screens.monitors):
        sys.exit(f"there are screens 1 to {len(screens.monitors) - 1}")
    shot = screens.grab(screens.monitors[int(sys.argv[1])])
sys.stdout.buffer.write(mss.tools.to_png(shot.rgb, shot.size))
"""


def _require_shell(workspace: Workspace) -> None:
    if workspace.shell == Workspace.Shell.OFF:
        raise Refused("This workspace's shell is off. It can be turned on in the admin.")


def cmd(visit: Visit, argument: str) -> None:
    session = conversation.current(visit.bot, visit.chat)
    _require_shell(session.workspace)
    if not argument:
        raise Refused("Add the command to run, as in /cmd git status.")
    audit.record(visit.actor, session.tenant_id, "command.run", visit.bot, session)
    send_errand(session, "cmd", line=argument, owner=visit.person.pk)


@extensions.errand("cmd", stoppable=True)
async def run_line(runner: Runner, line: str, owner: int) -> None:
    session = await runner.reread()
    if session.workspace.shell == Workspace.Shell.ASK:
        decision = await runner.overseer.request(tool="/cmd", summary=line, turn=None)
        if not decision.allowed:
            return
        session = await runner.reread()
    _require_shell(session.workspace)
    if await db_patiently(restoring, session):
        raise Refused("This directory's files are being restored. Send that again in a moment.")
    finished = await _run_while_allowed(runner, session, line, owner)
    output = redact(storable(finished.output))
    ending = f"Ended after {SECONDS} s." if finished.timed_out else f"Exit code {finished.code}."
    parts: list[Part] = [pre(output[-SHOWN:]), "\n"] if output.strip() else []
    await errands.say(runner, *parts, ending)
    if len(output) > SHOWN:
        await errands.send_file(runner, "output.txt", output.encode())


async def _run_while_allowed(runner: Runner, session: Session, line: str, owner: int) -> Finished:
    await db_patiently(_check_allowed, session, owner)
    running = asyncio.create_task(_run(runner, session, line))
    try:
        while not (await asyncio.wait([running], timeout=CHECK_SECONDS))[0]:
            await db_patiently(_check_allowed, session, owner)
    finally:
        running.cancel()
        await asyncio.wait([running])
    return running.result()


async def _run(runner: Runner, session: Session, line: str) -> Finished:
    from sessions.runtime.enclosure import enclose  # It loads the gateway's libraries.

    hidden = await db_patiently(hidden_from, session.workspace)
    async with enclose(session, hidden, runner.gateway) as launcher:
        return await run(launcher, ["sh", "-c", line], timeout=SECONDS, max_output=MAX_OUTPUT)


def _check_allowed(session: Session, owner: int) -> None:
    now = Workspace.objects.filter(pk=session.workspace_id).first()
    if now is None or terms_differ(session.workspace, now):
        raise Refused("The workspace's settings changed, so the command was ended.")
    if not (session.bot and allowlist.owners(session.bot.policy_id).filter(pk=owner).exists()):
        raise Refused("Whoever sent it is no longer an owner, so the command was ended.")


def screenshot(visit: Visit, argument: str) -> None:
    session, screen = conversation.current(visit.bot, visit.chat), argument.strip() or "0"
    if session.workspace.sandboxed:
        raise Refused("Only a host workspace can see the host's screen.")
    if not (screen.isascii() and screen.isdecimal()):
        raise Refused("Send /screenshot for every screen, or /screenshot 2 for the second.")
    audit.record(visit.actor, session.tenant_id, "screen.captured", visit.bot)
    send_errand(session, "screenshot", screen=screen[:3])


@extensions.errand("screenshot")
async def grab_screen(runner: Runner, screen: str) -> None:
    argv = (sys.executable, "-I", "-W", "ignore", "-c", _GRAB, screen)
    env = {name: os.environ[name] for name in SCREEN_VARIABLES if name in os.environ}
    try:
        _, picture, complaint = await outcome_of(Command(argv, env, Path("/")), 30)
    except TimeoutError:
        picture, complaint = b"", b"it took too long"
    if not picture:
        cause = one_line(complaint.decode(errors="replace").strip().rpartition("\n")[2], 200)
        raise Refused(f"No screenshot ({cause}). Botyard must run in the desktop's session.")
    await errands.send_file(runner, "screenshot.png", picture)
