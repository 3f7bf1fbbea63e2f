"""A stored turn as the prompt that an agent is sent."""

import asyncio
import re
import secrets
from pathlib import Path

from botyard.core.db import db_patiently
from sessions.agents.protocol import Image, Prompt
from sessions.models import Attachment, Turn

IMAGE_TYPES = {"image/jpeg", "image/png", "image/gif", "image/webp"}
# The model APIs take 5 MB an image, counted after base64.
MAX_INLINE_IMAGE = 3_700_000


async def prompt_for(turn: Turn, shared: Path) -> Prompt:
    text, images = turn.prompt, []
    if turn.has_attachments:
        for attachment in await db_patiently(lambda: list(turn.attachments.order_by("pk"))):
            path = await asyncio.to_thread(_save, attachment, shared / "uploads")
            text += f"\n\n[Attached file {attachment.name!r}, saved as {path}]"
            if attachment.media_type in IMAGE_TYPES and len(attachment.data) <= MAX_INLINE_IMAGE:
                images.append(Image(attachment.media_type, bytes(attachment.data)))
    return Prompt(text.strip(), tuple(images), turn.skill, plan=turn.mode == Turn.Mode.PLAN)


def _save(attachment: Attachment, folder: Path) -> Path:
    """The sender's name for the file gives only its ending."""
    ending = re.search(r"(\.tar)?\.[A-Za-z0-9]{1,10}\Z", attachment.name)
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / (secrets.token_hex(8) + (ending[0].lower() if ending else ""))
    path.touch(mode=0o600, exist_ok=False)
    path.write_bytes(attachment.data)
    return path
