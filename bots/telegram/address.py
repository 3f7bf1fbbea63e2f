from typing import NamedTuple


class Address(NamedTuple):
    """A chat, or one topic in it."""

    chat_id: int
    thread_id: int = 0

    def __str__(self) -> str:
        return f"{self.chat_id}:{self.thread_id}"

    @classmethod
    def parse(cls, text: str) -> "Address":
        return cls(*map(int, text.split(":")))

    @property
    def private(self) -> bool:
        return self.chat_id > 0


NOWHERE = Address(0)
"""For calls that belong to no chat, and so wait behind none."""
