"""Every chat command. Telegram's menu, /help and the check of who may use what all read this."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from access import audit
from bots.chat.commands import basics, usage
from bots.chat.visit import Visit
from bots.telegram.rendering import Part, bold
from bots.telegram.updates import Message

_TYPED = re.compile(r"/(\w+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    description: str
    handler: Callable[[Visit, str], None]
    owners_only: bool = False
    instant: bool = False
    """It runs at once: also when the bot is released, asleep or locked, or the message is old."""


@dataclass(frozen=True, slots=True)
class Typed:
    command: Command
    argument: str

    def run(self, visit: Visit) -> None:
        name = f"/{self.command.name}"
        if self.command.owners_only and not visit.is_owner:
            audit.record(visit.actor, visit.bot.tenant_id, "command.refused", visit.bot, name)
            visit.reply(f"Only an owner of this bot may use {name}.")
        else:
            self.command.handler(visit, self.argument)


def show_help(visit: Visit, argument: str) -> None:
    parts: list[Part] = ["Send a message, and the agent works on it."]
    for title, commands in SECTIONS.items():
        if usable := [each for each in commands if visit.is_owner or not each.owners_only]:
            parts += ["\n\n", bold(title), *(f"\n/{c.name} – {c.description}" for c in usable)]
    visit.say(*parts)


SECTIONS: dict[str, list[Command]] = {
    "Conversation": [
        Command("stop", "Interrupt the agent and drop what is queued", basics.stop, instant=True),
        Command("new", "Start a new session", basics.new),
        Command("status", "What the bot is doing", basics.status, instant=True),
    ],
    "This bot": [
        Command("usage", "Spending and budgets", usage.usage, instant=True),
        Command("help", "List the commands", show_help, instant=True),
        Command("start", "Say what this bot is", basics.start, instant=True),
    ],
}
COMMANDS = {command.name: command for section in SECTIONS.values() for command in section}


def find(message: Message) -> Typed | None:
    """A forwarded message is someone else's words, and so never a command."""
    if message.forwarded_from or message.file:
        return None
    match = _TYPED.fullmatch(message.text.strip())
    if match and (command := COMMANDS.get(match[1].lower())):
        return Typed(command, match[2] or "")
    return None
