"""Styled text, before it is cut into messages."""

import re
from typing import NamedTuple

MAX_URL_BYTES = 2000
_LANGUAGE = re.compile(r"[\w+#-]{1,32}", re.ASCII)
_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_WEB_URL = re.compile(
    rf"https?://(?:(?:[a-z0-9-]{{1,63}}\.)+[a-z][a-z0-9-]{{1,62}}|{_OCTET}(?:\.{_OCTET}){{3}})"
    r"(?::(?P<port>\d{1,5}))?(?:[/?#][^\0- ]*)?",
    re.IGNORECASE | re.ASCII,
)


class Mark(NamedTuple):
    """An entity without its position."""

    type: str
    url: str = ""
    language: str = ""


class Run(NamedTuple):
    """A stretch of text under one set of marks, outermost first."""

    text: str
    marks: tuple[Mark, ...] = ()


BOLD = Mark("bold")
ITALIC = Mark("italic")
STRIKE = Mark("strikethrough")
CODE = Mark("code")
QUOTE = Mark("blockquote")


def pre_mark(language: str = "") -> Mark:
    return Mark("pre", language=language if _LANGUAGE.fullmatch(language) else "")


def link_mark(url: str) -> Mark | None:
    """None unless Telegram is sure to take the URL: a bad one fails the whole message."""
    match = len(url.encode()) <= MAX_URL_BYTES and _WEB_URL.fullmatch(url)
    if match and 0 < int(match["port"] or 80) < 2**16:
        return Mark("text_link", url=url)
    return None


def monospace(text: str, around: tuple[Mark, ...], mark: Mark = CODE) -> Run:
    """Telegram lets code sit in a quote and in nothing else. A link keeps its label."""
    if any(outer.url for outer in around):
        return Run(text, around)
    return Run(text, (QUOTE, mark) if QUOTE in around else (mark,))
