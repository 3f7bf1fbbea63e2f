"""Every chat command. Telegram's menu, /help and the check of who may use what all read this."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from access import audit
from bots.chat import intake, pairings
from bots.chat.commands import (
    agents,
    basics,
    control,
    harness,
    history,
    places,
    revert,
    shell,
    skills,
    tuning,
    usage,
)
from bots.chat.live import autopilot
from bots.chat.visit import Visit
from bots.schedules import chat as schedules
from bots.telegram.rendering import Part, bold
from bots.telegram.updates import Message
from bots.voice.commands import spoken_command

_TYPED = re.compile(r"/([\w:-]{1,100})(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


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
    argument: str = ""

    def run(self, visit: Visit) -> None:
        name = f"/{self.command.name}"
        if self.command.owners_only and not visit.is_owner:
            audit.record(visit.actor, visit.bot.tenant_id, "command.refused", visit.bot, name)
            visit.reply(f"Only an owner of this bot may use {name}.")
        else:
            self.command.handler(visit, self.argument)


def show_help(visit: Visit, argument: str) -> None:
    parts: list[Part] = ["Send text, a voice note or a file, and the agent works on it."]
    for title, commands in SECTIONS.items():
        if usable := [each for each in commands if visit.is_owner or not each.owners_only]:
            parts += ["\n\n", bold(title), *(f"\n/{c.name} – {c.description}" for c in usable)]
    visit.say(*parts)


Owners = partial(Command, owners_only=True)

SECTIONS: dict[str, list[Command]] = {
    "Conversation": [
        Command("stop", "Interrupt the agent and drop what is queued", basics.stop, instant=True),
        Command("new", "Start a new session", basics.new),
        Command("status", "What the bot is doing", basics.status, instant=True),
        Command("plan", "Plan first, and change nothing until you approve", basics.plan),
        Command("resume", "Go back to an earlier session", history.resume),
        Command("history", "The latest turns", history.history),
        Command("session", "About this session", history.session),
        Command("context", "How full the context is", history.context),
        Command("compact", "Summarise the conversation to free context", history.compact),
        Command("export", "This session as a file", history.export),
        Command("drop", "Drop what is queued", control.drop, instant=True),
        Command("interrupt", "The same as /stop", basics.stop, instant=True),
        Command("clear", "The same as /new", basics.new),
    ],
    "Work": [
        Command("diff", "What the last turn changed", revert.diff),
        Owners("revert", "Go back to before a message", revert.revert),
        Owners("cmd", "Run a shell command", shell.cmd),
        Owners("cwd", "Move within the workspace", places.cwd),
        Owners("workspace", "Switch workspace", places.workspace),
        Command("skills", "List the workspace's skills", skills.skills),
        Command("skill", "Run a skill by name", skills.skill),
        Command("command", "Run one of the workspace's commands", skills.skill),
        Owners("autopilot", "Keep the agent going until it is done", autopilot.command),
        Owners("schedule", "Run a prompt later, or at set times", schedules.command),
        Owners("screenshot", "A picture of the host's screen", shell.screenshot),
    ],
    "Settings": [
        Owners("model", "Choose the model", agents.model),
        Owners("effort", "Choose how hard it thinks", agents.effort),
        Owners("agent", "Switch between Claude and Codex", agents.agent),
        Owners("persona", "Choose a persona", tuning.persona),
        Command("verbose", "How much of the work to show", tuning.verbose),
        Command("voice", "Spoken replies: on, off or auto", tuning.voice),
        Command("transcribe", "Transcription: best, good or fast", tuning.transcribe),
    ],
    "This bot": [
        Command("usage", "Spending and budgets", usage.usage, instant=True),
        Command("issues", "Recent tool errors", control.issues, instant=True),
        Owners("pair", "Let someone in by their code", pairings.pair),
        Owners("logs", "Recent events", control.logs, instant=True),
        Owners("kill", "End this bot's agents and background work", control.kill, instant=True),
        Owners("restart", "End its agents and reconnect", control.restart, instant=True),
        Owners("sleep", "Keep messages until woken in the admin", control.sleep, instant=True),
        Owners("lock", "Refuse all work until unlocked in the admin", control.lock, instant=True),
        Command("harness", "Leave a note for scripts", harness.harness, instant=True),
        Command("echo", "Send your text back", control.echo, instant=True),
        Command("help", "List the commands", show_help, instant=True),
        Command("start", "Say what this bot is", basics.start, instant=True),
    ],
}
COMMANDS = {command.name: command for section in SECTIONS.values() for command in section}


def find(message: Message, username: str) -> Typed | None:
    """A forwarded message is someone else's words, and so never a command."""
    if message.forwarded_from or message.file:
        return None
    text = intake.without_mention(message.text, username).strip()
    if not (match := _TYPED.fullmatch(text)):
        return spoken(text)
    if match[1].lower() == "command" and match[2]:
        match = _TYPED.fullmatch("/" + match[2].lstrip("/")) or match
    if command := COMMANDS.get(match[1].lower()):
        return Typed(command, match[2] or "")
    return Typed(COMMANDS["skill"], f"{match[1]} {match[2] or ''}")


def spoken(text: str) -> Typed | None:
    name = spoken_command(text, COMMANDS)
    return Typed(COMMANDS[name]) if name else None
