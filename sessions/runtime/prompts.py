"""A stored turn as the prompt that an agent is sent."""

import asyncio
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from sessions.agents.protocol import Agent, Image, Prompt
from sessions.models import Attachment, Turn

# By content: the model API refuses an image with the wrong type, and the turns after it too.
IMAGE_TYPES = {
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG": "image/png",
    rb"GIF8": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}
KEEP_UPLOADS_SECONDS = 7 * 24 * 3600
# The model APIs take 5 MB an image, counted after base64.
MAX_INLINE_IMAGE = 3_700_000


async def prompt_for(turn: Turn, agent: Agent, shared: Path) -> Prompt:
    if turn.skill:
        return Prompt(turn.prompt, skill=await _skill_named(turn.skill, agent))
    text, images = f"{turn.preamble}\n{turn.prompt}" if turn.preamble else turn.prompt, []
    if turn.has_attachments:
        for attachment in await db_patiently(lambda: list(turn.attachments.order_by("pk"))):
            path = await asyncio.to_thread(_save, attachment, shared / "uploads")
            text += f"\n\n[Attached file {attachment.name!r}, saved as {path}]"
            data = bytes(attachment.data)
            if len(data) <= MAX_INLINE_IMAGE and (media_type := _image_type(data)):
                images.append(Image(media_type, data))
    return Prompt(text, tuple(images), plan=turn.mode == Turn.Mode.PLAN)


def plain_name(skill: str) -> str:
    """A skill's name in the letters that a chat allows in a command."""
    return re.sub(r"[^a-z0-9]", "_", skill.lower())[:32]


async def _skill_named(name: str, agent: Agent) -> str:
    names = [skill.name for skill in (await agent.catalog()).skills]
    for known in sorted(names, key=lambda known: known != name):
        if plain_name(known) == plain_name(name):
            return known
    raise Refused(f"There is no command or skill named /{name}. See /help and /skills.")


def _image_type(data: bytes) -> str:
    return next((name for start, name in IMAGE_TYPES.items() if re.match(start, data)), "")


def forget_old_uploads() -> None:
    cutoff = time.time() - KEEP_UPLOADS_SECONDS
    for path in Path(settings.DATA_DIR).glob("workspaces/*/sessions/*/shared/uploads/*"):
        with suppress(FileNotFoundError):
            if path.lstat().st_mtime < cutoff:
                path.unlink()


def _save(attachment: Attachment, folder: Path) -> Path:
    """The sender's name for the file gives only its ending."""
    ending = re.search(r"(\.tar)?\.[A-Za-z0-9]{1,10}\Z", attachment.name)
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / (secrets.token_hex(8) + (ending[0].lower() if ending else ""))
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(attachment.data)
    return path
