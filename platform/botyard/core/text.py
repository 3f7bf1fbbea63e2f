"""Small pieces of wording that more than one app uses."""


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(text[: limit * 4].split()), limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def storable(text: str) -> str:
    """Replace what a database refuses to hold: NUL, and halves of surrogate pairs."""
    return text.encode(errors="replace").decode().replace("\0", "␀")


def printable(text: str) -> str:
    """Names come from strangers, and a terminal obeys escape sequences."""
    return "".join(char if char.isprintable() else " " for char in text)


def duration(seconds: float) -> str:
    """In the largest unit that gives at least two of them."""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {unit}"
    return f"{seconds:.0f} s"
