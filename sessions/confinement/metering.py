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
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""
    searches: int = 0
    """Web searches that the provider ran, each for a fee."""
    tier: str = ""
    """The speed or service tier, where the API names one."""
    us_only: bool = False
    asides: tuple[tuple[str, "Tokens"], ...] = ()
    """Work that is billed beside these counts, such as a compaction, and the model of each."""

    def total(self, kind: str) -> int:
        return int(getattr(self, kind)) + sum(aside.total(kind) for _, aside in self.asides)


class CallRefused(Exception):
    """The call may not be made. The message says why, for the user."""


class Tab(Protocol):
    """The record of one model call."""

    async def record(self, model: str, tokens: Tokens) -> None:
        """Store the call's counts so far, replacing any earlier ones."""


class Meter(Protocol):
    async def admit(self) -> Tab:
        """Raises `CallRefused` when a budget is spent."""
