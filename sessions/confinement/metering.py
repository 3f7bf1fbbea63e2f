"""What the gateway needs from whoever keeps the books."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Tokens:
    """Counts as the model API reported them. The four kinds do not overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class CallRefused(Exception):
    """The call may not be made. The message says why, for the user."""


class Tab(Protocol):
    """The record of one model call."""

    async def record(self, model: str, tokens: Tokens) -> None:
        """Store the call's counts so far, replacing any earlier ones."""


class Meter(Protocol):
    async def admit(self) -> Tab:
        """Raises `CallRefused` when a budget is spent."""
