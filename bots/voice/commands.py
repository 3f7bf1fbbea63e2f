"""Commands said aloud, or typed the same way: "bot stop"."""

import re
from collections.abc import Iterable

WAKE_WORD = "bot"
MAX_CHARACTERS = 80
WORD = re.compile(r"[^\W_]+")
# Words, and only the punctuation that a transcript puts around them: "bot.stop()" is code.
UTTERANCE = re.compile(rf"{WAKE_WORD}(?:[,.:!…]*\s|[,-])[\w\s,.!?…–—-]+")


def spoken_command(text: str, names: Iterable[str]) -> str | None:
    """Return the command that `text` consists of, or None for any other sentence."""
    text = text.strip().strip('"“”').casefold()
    if len(text) > MAX_CHARACTERS or not UTTERANCE.fullmatch(text):
        return None
    said = WORD.findall(text)[1:]
    return next((name for name in names if WORD.findall(name.casefold()) == said), None)
