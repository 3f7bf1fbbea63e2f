"""Settings files as people save them. No error quotes a file, since it may hold a token."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from bots.importing.sources import Source
from botyard.core.errors import Refused
from botyard.core.text import storable


class Settings:
    """Values by name. It remembers which were taken, so that the rest can be reported."""

    def __init__(self, path: Path, values: Mapping[str, Any]) -> None:
        self.path, self.values = path, dict(values)
        self.bad_lines: list[int] = []
        self._taken: set[str] = set()

    def take(self, name: str) -> Any:
        self._taken.add(name)
        return self.values.get(name)

    def text(self, name: str) -> str:
        value = self.take(name)
        return "" if value is None else storable(str(value)).strip()

    def part(self, name: str) -> "Settings":
        value = self.take(name) or {}
        if not isinstance(value, dict):
            raise Refused(f"In {self.path}, {name} must be an object, in braces.")
        return Settings(self.path, value)

    def left(self) -> list[str]:
        unused = {name: value for name, value in self.values.items() if name not in self._taken}
        return [name for name, value in unused.items() if value not in (None, "", [], {})]


def read_text(source: Source, path: Path) -> str:
    return _decode(source, path).strip()


def _decode(source: Source, path: Path) -> str:
    import ftfy  # Megabytes of tables, which a node that imports nothing does without.

    try:
        text, _ = ftfy.guess_bytes(source.read(path))
    except UnicodeError:
        raise Refused(f"{path} is not text; save it as UTF-8.") from None
    return storable(text).removeprefix("\ufeff").replace("\r\n", "\n")


def read_env(source: Source, path: Path) -> Settings:
    """Empty if there is no such file. Nothing in it is expanded or run."""
    env = Settings(path, {})
    for line in parse_stream(io.StringIO(_decode(source, path) if source.has(path) else "")):
        if line.key and line.value is not None and line.key.isidentifier():
            env.values[line.key.upper()] = line.value
        elif line.key or line.error:
            text, start = line.original  # Which includes any blank lines before it.
            env.bad_lines.append(start + text.removesuffix(text.lstrip()).count("\n"))
    return env


def read_json(source: Source, path: Path) -> Settings:
    """Empty if there is no such file."""
    try:
        values = json.loads(_decode(source, path)) if source.has(path) else {}
    except json.JSONDecodeError as error:
        raise Refused(f"{path} is not valid JSON (line {error.lineno}: {error.msg}).") from None
    except (RecursionError, ValueError):
        values = None
    if not isinstance(values, dict):
        raise Refused(f"{path} must hold one JSON object, in braces.")
    return Settings(path, values)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def ids(value: Any) -> list[int | None]:
    """From a list, or from text with commas. None stands for an entry that is no id."""
    if isinstance(value, str):
        value = re.findall(r"""[^\s,;\[\]"']+""", value)
    found = [re.fullmatch(r"\s*(-?\d{1,18})(\.0)?\s*", str(each)) for each in listed(value)]
    return [int(match[1]) if match else None for match in found]


def is_off(text: str) -> bool:
    return text.lower() in ("0", "false", "no", "off", "none", "disabled")
