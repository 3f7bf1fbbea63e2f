"""What one bridge's files say, in Botyard's terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from access.models import Policy
from bots.importing.formats import Settings
from botyard.core.text import clip

TOKEN = "TELEGRAM_BOT_TOKEN"
AGENTS = {"claude": "claude", "codex": "codex"}

Fields = dict[str, Any]


@dataclass
class GroupPlan:
    chat_id: int
    require_mention: bool
    people: list[int | None]


@dataclass
class Plan:
    layout: str
    origin: Path
    name: str
    token: str = field(default="", repr=False)
    people: list[int | None] = field(default_factory=list)
    """The first is the owner. None is an entry that could not be read."""
    dm_mode: str = Policy.Mode.ALLOWLIST
    groups: list[GroupPlan] = field(default_factory=list)
    mention_patterns: list[str] = field(default_factory=list)
    directory: str = ""
    mode: str = ""
    allowance: int = 0
    """Tokens a day for autonomous turns."""
    bot: Fields = field(default_factory=dict)
    # Never `auto`, whatever the bridge did: someone must choose that here, knowingly.
    workspace: Fields = field(default_factory=lambda: {"shell": "ask"})
    personas: dict[str, Fields] = field(default_factory=dict)
    chats: dict[int, Fields] = field(default_factory=dict)
    """By person. A `persona` is given by its name."""
    notes: list[str] = field(default_factory=list)

    def choose(self, settings: Settings, name: str, choices: Mapping[str, str]) -> str:
        """Our word for a setting's value. Empty if it has none, or one that we lack."""
        value = slugify(settings.text(name)).replace("_", "-")
        if value and value not in choices:
            self.notes.append(f"{name} is none of {', '.join(choices)}, so it was left out.")
        return choices.get(value, "")

    def number(self, settings: Settings, name: str, unit: int = 1) -> int | None:
        """In whole `unit`s, rounded up."""
        if not (text := settings.text(name)):
            return None
        try:
            return max(0, math.ceil(float(text) / unit))
        except (ValueError, OverflowError):
            self.notes.append(f"{name} is not a number, so it was left out.")
            return None

    def note_unasked_shell(self) -> None:
        self.notes.append(
            "The bridge ran commands unasked. Here an owner approves each one, "
            "until you set the workspace's shell to auto."
        )

    def note_leftovers(self, *files: Settings) -> None:
        for each in files:
            if names := each.left():
                what = clip(", ".join(clip(name, 50) for name in names), 500)
                self.notes.append(f"Not carried over from {each.path.name}: {what}.")
            if each.bad_lines:
                lines = clip(", ".join(map(str, each.bad_lines)), 100)
                self.notes.append(f"Lines of {each.path.name} that are not NAME=value: {lines}.")
