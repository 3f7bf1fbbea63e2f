"""The part of a Markdown answer that is worth reading aloud."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyromark

MAX_SPOKEN = 1000  # Characters: about a minute of speech.
SYNTAX = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
)
UNSPOKEN = {"CodeBlock", "HtmlBlock", "Table", "Image", "Strikethrough"}
BLOCKS = {"Paragraph", "Heading", "Item", "List", "BlockQuote"}
URL = re.compile(r"\b(?:[a-z]{2,10}://|www\.)\S*[^\s.,;:!?)]", re.IGNORECASE)
# Inline code that is one plain word or file name carries the sentence, so it is read.
NAME = re.compile(r"\w[\w.-]{0,29}")
SENTENCE_ENDS = ".!?:;…。！？"


@dataclass(frozen=True)
class Speakable:
    text: str  # Empty when there is nothing to say.
    send_text: bool  # Whether a listener would miss something without the written answer.


def speakable(markdown: str) -> Speakable:
    prose, left_out = _prose(markdown)
    prose, urls = URL.subn("a link", prose)
    lines = (" ".join(line.split()) for line in prose.split("\n"))
    text = " ".join(
        line if line[-1] in SENTENCE_ENDS else f"{line}."
        for line in lines
        if any(map(str.isalnum, line))
    )
    incomplete = left_out or urls > 0 or not 0 < len(text) <= MAX_SPOKEN
    return Speakable(_shorten(text), send_text=incomplete)


def _prose(markdown: str) -> tuple[str, bool]:
    """Return the running text, a line for each block, and whether anything was left out."""
    parts: list[str] = []
    left_out, unspoken_depth = False, 0
    for kind, value in _events(markdown):
        if kind in ("Start", "End") and value in UNSPOKEN:
            unspoken_depth += 1 if kind == "Start" else -1
            left_out = True
        elif unspoken_depth:
            continue
        elif kind == "Text":
            parts.append(value)
        elif kind == "Code":
            parts.append(value.replace("_", " ") if NAME.fullmatch(value) else "some code")
            left_out = True
        elif kind in ("SoftBreak", "HardBreak"):
            parts.append(" ")
        elif kind in ("InlineHtml", "TaskListMarker") or value == "Link":
            left_out = True
        elif value in BLOCKS:
            parts.append("\n")
    return "".join(parts), left_out


def _events(markdown: str) -> Iterator[tuple[str, Any]]:
    """Yield the parser's events as (kind, text or the name of a tag)."""
    for event in pyromark.events(markdown, options=SYNTAX):
        kind, value = (event, None) if isinstance(event, str) else next(iter(event.items()))
        yield kind, next(iter(value)) if isinstance(value, dict) else value


def _shorten(text: str) -> str:
    """Cut a long text after a sentence or, failing that, a word."""
    if len(text) <= MAX_SPOKEN:
        return text
    head = text[:MAX_SPOKEN]
    sentence = max(head.rfind(end) for end in (". ", "! ", "? ", "。"))
    return head[: sentence + 1] if sentence > 0 else head.rsplit(" ", 1)[0]
