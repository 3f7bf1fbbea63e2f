"""Files that go from a workspace to its chat."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from django.conf import settings

from bots import outbox
from bots.chat import errands
from bots.chat.errands import Runner
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions import extensions
from sessions.confinement.files import FileRefused, open_inside
from sessions.models import Session


@extensions.tool(
    "Send a file from the workspace to the user's chat. At most 50 MB.",
    {
        "properties": {"path": {"type": "string"}, "caption": {"type": "string"}},
        "required": ["path"],
    },
    offered=lambda session: bool(session.bot_id),
)
async def send_file(runner: Runner, arguments: Mapping[str, Any]) -> str:
    session, caption = runner.session, str(arguments.get("caption") or "")
    path = await asyncio.to_thread(resolve, session, str(arguments.get("path", "")))
    outside = not (session.workspace.sandboxed or path.is_relative_to(session.workspace.root))
    if outside:
        decision = await runner.overseer.request(tool="send_file", summary=str(path))
        if not decision.allowed:
            raise Refused(decision.message)
    await send(runner, path, caption, anywhere=outside)
    if runner.recorder:
        turn = runner.recorder.turn
        turn.extras["sent"] = [*turn.extras.get("sent", []), str(path)]
        await db_patiently(turn.save, update_fields=["extras"])
    return "Sent."


async def send(runner: Runner, path: Path, caption: str = "", *, anywhere: bool = False) -> None:
    data = await asyncio.to_thread(_read, runner.session, path, anywhere=anywhere)
    await errands.send_file(runner, path.name, data, caption)


def read(session: Session, name: str | Path) -> bytes:
    return _read(session, resolve(session, name), anywhere=False)


def _read(session: Session, path: Path, *, anywhere: bool) -> bytes:
    """Reads one byte past what can be sent, so that too large a file is noticed."""
    with open_resolved(session, path, anywhere=anywhere) as file:
        return file.read(outbox.MAX_UPLOAD + 1)


def resolve(session: Session, name: str | Path) -> Path:
    """On the host links are followed now, so that whoever approves sees the real file."""
    path = PurePath(session.workspace.root, session.cwd, name)
    if "\0" in str(path):
        raise Refused("That is not a usable path.")
    return Path(os.path.normpath(path) if session.workspace.sandboxed else os.path.realpath(path))


def open_resolved(session: Session, path: Path, *, anywhere: bool) -> BinaryIO:
    """`anywhere` counts only for a host workspace, and never reaches Botyard's own data."""
    root = session.workspace.root
    try:
        if anywhere and not session.workspace.sandboxed and not path.is_relative_to(root):
            if resolve(session, path) != path:
                raise Refused(f"{path} has become a link to another file, so it was not sent.")
            return open_inside(Path("/"), path, (settings.HOME, settings.DATA_DIR))
        return open_inside(root, path, session.workspace.hidden_paths)
    except FileRefused as refusal:
        raise Refused(str(refusal)) from None
