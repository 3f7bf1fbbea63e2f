"""The MCP tools. A tool's fields are its arguments, and its docstring is what the model reads."""

import asyncio
import os
import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from botyard.core.errors import Refused
from botyard.core.text import storable
from botyard.remote import pins, shapes, wire
from botyard.remote.client import bot_path
from botyard.remote.terminal import Terminal

MOST_BOTS = 50

Result = dict[str, Any]
# A notification's details are all strings, so a model passes an id either way.
Id = int | Annotated[str, Field(pattern=r"^-?[0-9]+$")]
BotName = Annotated[str, Field(description="The bot's name. Needed when it could be several.")]
Format = Annotated[Literal["markdown", "text"], Field(description="How to read the text.")]


class Tool(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    async def run(self, terminal: Terminal) -> Result:
        raise NotImplementedError

    def retract(self, terminal: Terminal) -> None:
        """The client cancelled the call, perhaps too late to stop it, and ignores its result."""


class Connect(Tool):
    """Claim a Telegram bot, so that its messages come here. It moves from whoever holds it."""

    bot: str = Field("", description="The bot's name. By default, the one that the project pins.")
    label: str = Field("", description="What the bot's people are told that this terminal is.")

    async def run(self, terminal: Terminal) -> Result:
        if not (bot := self.bot or pins.find(terminal.directory).default):
            names = [each["name"] for each in await terminal.link.call(wire.Status())]
            raise Refused(f"Say which bot, with `bot`: {', '.join(names) or 'there are none'}.")
        return {"connected": await terminal.link.call(wire.Connect(bot=bot, label=self.label))}


class Disconnect(Tool):
    """Let go of a bot. Its messages go to its fallback workspace, or else wait."""

    bot: str = Field("", description="By default, every bot that this terminal holds.")

    async def run(self, terminal: Terminal) -> Result:
        return {"disconnected": await terminal.link.call(wire.Disconnect(bot=self.bot))}


class Status(Tool):
    """List the bots, who holds each, and which ones this project pins."""

    name: str = Field("", description="Only the bots that have this in their names.")

    async def run(self, terminal: Terminal) -> Result:
        everyone, ours = await terminal.link.call(wire.Status()), [*terminal.holding]
        try:
            found = pins.find(terminal.directory)
            pinned: object = asdict(found)
            ours += [name.rpartition("/")[2] for name in found.bots]
        except Refused as refusal:
            pinned = str(refusal)
        bots = [bot for bot in everyone if self.name.casefold() in bot["name"].casefold()]
        bots.sort(key=lambda bot: bot["name"] not in ours)
        admin = f"{terminal.platform.url}/admin/"
        result: Result = {"holding": terminal.holding, "pinned": pinned, "admin": admin}
        if len(bots) > MOST_BOTS:
            result["more"] = f"{len(bots) - MOST_BOTS} more are not listed; find them with `name`."
        return result | {"bots": bots[:MOST_BOTS]}


class Reply(Tool):
    """Send a message, and perhaps files, to a chat that the bot allows."""

    chat_id: Id
    text: str = ""
    reply_to: Id | None = Field(None, description="The message_id of the message being answered.")
    thread_id: Id | None = Field(None, description="The topic, if the message named one.")
    files: list[str] = Field([], description="Paths in the project or the temporary directory.")
    format: Format = "markdown"
    bot: BotName = ""

    async def run(self, terminal: Terminal) -> Result:
        quoted = {"message_id": self.reply_to} if self.reply_to else {}
        bot = terminal.choose_bot(self.bot, chat_id=self.chat_id, **quoted)
        files = [await asyncio.to_thread(_read, terminal.directory, path) for path in self.files]
        asked = terminal.heard(bot=bot, chat_id=self.chat_id, message_id=self.reply_to)
        topic = self.thread_id or (asked[-1].get("thread_id", 0) if asked else 0)
        to = {"chat_id": self.chat_id, "thread_id": topic}
        terminal.mailbox.cited(bot=bot, chat_id=self.chat_id, message_id=self.reply_to)
        terminal.mailbox.answered(bot=bot, chat_id=self.chat_id)
        result: Result = {"files": len(files)} if files else {}
        if self.text or not files:
            words = {"text": self.text, "markdown": self.format == "markdown"}
            body = {**to, **words, "reply_to": self.reply_to}
            result |= await terminal.post(bot, "reply", json=body)
        for file in files:
            await terminal.post(bot, "reply/file", data=to, files={"file": file})
        return result


class React(Tool):
    """Put a reaction on a message. Telegram takes only its own set, such as 👍 👀 🔥 🎉."""

    chat_id: Id
    message_id: Id
    emoji: str
    bot: BotName = ""

    async def run(self, terminal: Terminal) -> Result:
        message = self.model_dump(include={"chat_id", "message_id"})
        bot = terminal.choose_bot(self.bot, **message)
        terminal.mailbox.cited(bot=bot, **message)
        return dict(await terminal.post(bot, "react", json=message | {"emoji": self.emoji}))


class EditMessage(Tool):
    """Change a message that `reply` sent. An edit makes no sound, so end with a new reply."""

    chat_id: Id
    message_id: Id
    text: str
    format: Format = "markdown"
    bot: BotName = ""

    async def run(self, terminal: Terminal) -> Result:
        bot = terminal.choose_bot(self.bot, chat_id=self.chat_id)
        body = self.model_dump(exclude={"bot", "format"}) | {"markdown": self.format == "markdown"}
        return dict(await terminal.post(bot, "edit", json=body))


class DownloadAttachment(Tool):
    """Save a message's attachment on this machine, and return its path."""

    file_id: str = Field(description="The message's attachment_file_id.")
    bot: BotName = ""

    async def run(self, terminal: Terminal) -> Result:
        bot = terminal.choose_bot(self.bot, attachment_file_id=self.file_id)
        terminal.mailbox.cited(attachment_file_id=self.file_id)
        meta = next(iter(terminal.heard(attachment_file_id=self.file_id)), {})
        unnamed = "photo.jpg" if meta.get("attachment_kind") == "photo" else "attachment"
        name = meta.get("attachment_name", unnamed)
        return {"path": str(await asyncio.to_thread(self._fetch, terminal, bot, name))}

    def _fetch(self, terminal: Terminal, bot: str, name: str) -> Path:
        query = {"file_id": self.file_id}
        data = terminal.platform.request("GET", bot_path(bot, "attachment"), params=query).content
        # The sender chose the name.
        safe = re.sub(r"[^\w.-]", "_", name)[-60:].lstrip(".") or "attachment"
        try:
            path = Path(tempfile.mkdtemp(prefix="botyard-"), safe)
            path.write_bytes(data)
        except OSError as error:
            raise Refused(f"Cannot save it ({error.strerror}); check TMPDIR's disk.") from None
        return path


class WaitForMessage(Tool):
    """Return the unread messages of the bots held here, waiting for one if there are none."""

    timeout: float = Field(50, ge=0, le=3600, description="Seconds. Then the list is empty.")
    _taken: list[wire.Delivery] = PrivateAttr([])

    async def run(self, terminal: Terminal) -> Result:
        self._taken = await terminal.mailbox.wait(self.timeout if terminal.holding else 0)
        if not (self._taken or terminal.holding):
            raise Refused("This terminal holds no bot; call `connect` first.")
        return {"messages": [{**each.meta, "text": each.text} for each in self._taken]}

    def retract(self, terminal: Terminal) -> None:
        terminal.mailbox.give_back(self._taken)
        self._taken = []


def _read(project: Path, name: str) -> shapes.File:
    """A message can talk a model into naming any path, such as that of a private key."""
    path = Path(os.path.realpath(project / storable(name)))
    if not any(path.is_relative_to(Path(r).resolve()) for r in (project, tempfile.gettempdir())):
        raise Refused(f"{name} is outside the project; copy it there first.")
    return shapes.File.read(path)


TOOLS: dict[str, type[Tool]] = {
    "connect": Connect,
    "disconnect": Disconnect,
    "status": Status,
    "reply": Reply,
    "react": React,
    "edit_message": EditMessage,
    "download_attachment": DownloadAttachment,
    "wait_for_message": WaitForMessage,
}
