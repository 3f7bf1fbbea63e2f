"""The limits and results that the platform and its clients share."""

import stat
from pathlib import Path
from typing import NamedTuple

# Pydantic, which describes these in OpenAPI, refuses the standard one before Python 3.12.
from typing_extensions import TypedDict

from botyard.core.errors import Refused

MAX_TEXT = 100_000
MAX_FILE = 50_000_000
MAX_WAIT = 55

BAD_TOKEN = (
    "The API token is missing, wrong or revoked; make one with `botyard token create`, "
    "and set BOTYARD_API_TOKEN."
)


class File(NamedTuple):
    name: str
    data: bytes

    @classmethod
    def read(cls, path: Path) -> "File":
        try:
            found = path.stat()
            if not stat.S_ISREG(found.st_mode) or not found.st_size:
                raise Refused(f"{path} is empty or not a file; name one with something in it.")
            if found.st_size > MAX_FILE:
                raise Refused(f"{path} is over Telegram's 50 MB; compress or split it.")
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise Refused(f"Cannot read {path} ({error.strerror}); check the path.") from None


class Notified(TypedDict):
    owners: int
    delay: str
    """Why it cannot go out now, if so."""


class Asked(TypedDict):
    turn: int
    state: str
    ended: bool
    answer: str
    notice: str


class Note(TypedDict):
    id: int
    bot: str
    user: str
    user_id: int
    owner: bool
    text: str
    sent_at: str
