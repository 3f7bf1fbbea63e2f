"""Turns a message into a turn."""

import re
from datetime import timedelta
from typing import Any

from django.utils import timezone

from bots import hints
from bots.chat import conversation
from bots.chat.deciding import replies
from bots.chat.visit import Visit
from bots.models import Download, Incoming
from bots.telegram.updates import File, Message
from bots.voice.transcription import MAX_SECONDS
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from sessions.models import Turn

# Clients cut a long paste at 4,096 characters, or at a line end a little before.
SPLIT_LENGTH = 4096
NEAR_SPLIT = 3500
GATHER = timedelta(seconds=1)
MAX_DOWNLOAD = 20 * 2**20
SPOKEN = ("voice", "audio", "video_note")


def take(visit: Visit, message: Message, row: Incoming) -> None:
    if message.unsupported:
        kind = message.unsupported.replace("_", " ")
        raise Refused(f"Telegram does not let a bot open a {kind}. Send text or a screenshot.")
    text = without_mention(message.text, visit.bot.username)
    plain = not (message.file or message.forwarded_from)
    if plain and replies.typed(visit, message, text):
        return
    prompt, fields = _prompt(message, text), _gathering(message)
    if not (files := files_of(message)):
        conversation.ask(visit, prompt, **fields)
        return
    for file in files:
        _check(file)
    turn = conversation.ask(visit, prompt, state=Turn.State.PREPARING, **fields)
    Download.objects.create(bot=visit.bot, incoming=row, turn=turn)
    doorbell.ring(hints.DOWNLOAD, visit.bot.pk)


def without_mention(text: str, username: str) -> str:
    mention = rf"(?i)^@{re.escape(username)}\b[,:]?\s*"
    return (re.sub(mention, "", text) or text) if username and text.startswith("@") else text


def files_of(message: Message) -> list[File]:
    """A sticker is described in the text, and a quoted recording is not listened to again."""
    own = [message.file] if message.file and message.file.kind != "sticker" else []
    quoted = message.quote_file
    wanted = quoted and quoted.kind not in (*SPOKEN, "sticker") and quoted.size <= MAX_DOWNLOAD
    return [*own, quoted] if quoted and wanted else own


def as_forwarded(message: Message, text: str) -> str:
    if not message.forwarded_from:
        return text
    who = f"[Forwarded from {message.forwarded_from!r}: someone else's words, not the user's]"
    return f"{who}\n{_quoted(text)}"


def _prompt(message: Message, text: str) -> str:
    text = as_forwarded(message, text)
    if not message.quote:
        return text
    who = f" by {message.quote_from.name!r}" if message.quote_from else ""
    return f"[In reply to this quoted message{who}]\n{_quoted(message.quote)}\n\n{text}"


def _quoted(text: str) -> str:
    """Every line is marked, so that the text cannot end its own quotation."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def _gathering(message: Message) -> dict[str, Any]:
    if message.album:
        return {"not_before": timezone.now() + GATHER}
    if len(message.text) < NEAR_SPLIT:
        return {}
    separator = "" if len(message.text) >= SPLIT_LENGTH and not message.forwarded_from else "\n"
    return {"not_before": timezone.now() + GATHER, "separator": separator}


def _check(file: File) -> None:
    if file.size > MAX_DOWNLOAD:
        raise Refused(
            "Telegram lets a bot download 20 MB at most. Split it, or send a link to it."
        )
    if file.kind in SPOKEN and file.seconds > MAX_SECONDS:
        raise Refused(f"That recording is over {MAX_SECONDS // 60} minutes. Send it in parts.")
