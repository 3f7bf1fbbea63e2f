"""The bots that a project names in .claude/telegram.json and .claude/telegram.local.json."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from botyard.core.errors import Refused

FILES = ("telegram.json", "telegram.local.json")
MAX_BYTES = 65_536
EXAMPLE = '{"bots": ["work", "home"], "default": "work"}'

_NAME = re.compile(r"([\w.-]{1,60}/)?[\w.-]{1,60}")


@dataclass(frozen=True, slots=True)
class Pins:
    bots: tuple[str, ...] = ()
    default: str = ""


def find(directory: Path) -> Pins:
    """Those of the nearest directory that has either file."""
    for each in (directory, *directory.parents):
        with suppress(PermissionError):
            paths = [path for name in FILES if (path := each / ".claude" / name).is_file()]
            if paths:
                return _merge([_read(path) for path in paths])
    return Pins()


def _merge(files: list[Pins]) -> Pins:
    bots = tuple(dict.fromkeys(name for pins in files for name in pins.bots))
    only = bots[0] if len(bots) == 1 else ""
    return Pins(bots, next((pins.default for pins in reversed(files) if pins.default), only))


def _read(path: Path) -> Pins:
    try:
        with path.open("rb") as file:
            content = json.loads(file.read(MAX_BYTES) or b"{}")
    except (OSError, ValueError, RecursionError) as error:
        raise Refused(f"Cannot read {path} ({error}); write it like {EXAMPLE}.") from None
    if not isinstance(content, dict) or not isinstance(bots := content.get("bots") or [], list):
        raise Refused(f"{path} does not list bots; write it like {EXAMPLE}.")
    default = _name(path, content["default"]) if content.get("default") else ""
    names = [_name(path, bot) for bot in bots]
    return Pins((*names, default) if default else tuple(names), default)


def _name(path: Path, value: object) -> str:
    if isinstance(value, str) and _NAME.fullmatch(value.strip()):
        return value.strip()
    # The value is not repeated: it may be a token, pasted where a name belongs.
    raise Refused(f"{path} must hold bots' names only, never a token; write it like {EXAMPLE}.")
