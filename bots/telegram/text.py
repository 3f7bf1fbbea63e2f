"""Text as Telegram measures it."""


def utf16_length(text: str) -> int:
    """Telegram counts entity offsets in UTF-16 units, where most emoji take two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
