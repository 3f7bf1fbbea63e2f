"""Text as Telegram and the database need it."""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def clean(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def utf16_length(text: str) -> int:
    """Telegram counts entity offsets in UTF-16 units, where most emoji take two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
