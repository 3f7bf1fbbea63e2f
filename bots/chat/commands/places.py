"""Commands that choose where the agent works."""

import asyncio
import os
from pathlib import Path

from access.audit import Actor
from bots.actions.chats import change_chat
from bots.chat import conversation, errands
from bots.chat.commands.choosing import chooser, pick
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.telegram.rendering import code
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.actions import sessions
from sessions.actions.errands import send_errand


@chooser("workspace", owners_only=True)
def workspace(visit: Visit, argument: str) -> None:
    bot, chat = visit.bot, visit.chat
    here = conversation.workspace_of(bot, chat)
    usable = {each.name: each for each in (bot.workspace, here, *bot.workspaces.all()) if each}
    now = f"Workspace: {here}."
    if len(usable) == 1:
        now += " Allow others on the bot's page in the admin."
    if not (name := pick(visit, "workspace", argument, usable, now)):
        return
    if usable[name] != here:
        conversation.leave(visit.actor, bot, chat)
        chat.workspace = None if usable[name] == bot.workspace else usable[name]
        chat.agent = ""
        change_chat(visit.actor, chat, ["workspace", "agent"])
    visit.say(f"Workspace: {name}.")


def cwd(visit: Visit, argument: str) -> None:
    session = conversation.current(visit.bot, visit.chat)
    if wanted := argument.strip():
        send_errand(session, "cwd", wanted=wanted, actor=visit.actor.name)
    else:
        visit.say("In ", code(f"/{session.cwd}"), f" of {session.workspace}. /cwd PATH moves.")


@extensions.errand("cwd", ordered=True)
async def move(runner: Runner, wanted: str, actor: str) -> None:
    session = await runner.reread()
    relative = await asyncio.to_thread(_find, session.workspace.root, session.cwd, wanted)
    await db_patiently(sessions.change, Actor(actor), session, cwd=relative)
    await errands.say(runner, "Now in ", code(f"/{relative}"), ". The conversation carries on.")


def _find(root: Path, cwd: str, wanted: str) -> str:
    """A leading slash means the workspace's top, unless the path is the host's own for it."""
    absolute = wanted.startswith("/") and not Path(wanted).is_relative_to(root)
    target = Path(os.path.realpath(root / wanted.lstrip("/") if absolute else root / cwd / wanted))
    if target == root:
        return ""
    if not (target.is_relative_to(root) and os.path.isdir(target)):  # noqa: PTH112
        raise Refused(f"There is no directory {wanted} in this workspace. /cmd ls shows what is.")
    return str(target.relative_to(root))
