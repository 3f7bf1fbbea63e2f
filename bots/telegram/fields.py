"""Reading Telegram's JSON without trusting its shape."""

from typing import Any

from botyard.core.text import storable


class Fields:
    """A JSON object in which a missing or mistyped field reads as empty."""

    def __init__(self, raw: object) -> None:
        self.raw: dict[str, Any] = raw if isinstance(raw, dict) else {}

    def __bool__(self) -> bool:
        return bool(self.raw)

    def __contains__(self, name: str) -> bool:
        return name in self.raw

    def __getitem__(self, name: str) -> "Fields":
        return Fields(self.raw.get(name))

    def each(self, name: str) -> list["Fields"]:
        value = self.raw.get(name)
        return [Fields(item) for item in value] if isinstance(value, list) else []

    def text(self, name: str) -> str:
        value = self.raw.get(name)
        return storable(value) if isinstance(value, str) else ""

    def number(self, name: str) -> int:
        value = self.raw.get(name)
        return value if type(value) is int and abs(value) < 2**63 else 0

    def flag(self, name: str) -> bool:
        return self.raw.get(name) is True

    def join(self, separator: str, *names: str) -> str:
        return separator.join(filter(None, map(self.text, names)))
