"""Cutting styled text into messages that Telegram accepts."""

import re
import unicodedata
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bots.telegram.rendering.runs import Mark, Run
from bots.telegram.text import utf16_length

MAX_UNITS = 4096
MAX_ENTITIES = 100
# Telegram refuses a message whose entities, URLs included, pass about 9,500 bytes.
MAX_URL_BYTES_IN_ALL = 5000
# Telegram takes a message of these characters alone for an empty one.
_VISIBLE = re.compile(r"[^\s\0- \u180e\u200b-\u200f\u202a-\u202e\u2060\u2800\u3164\ufeff\ufffc]")
_JOINER = "\u200d"


@dataclass(frozen=True, slots=True)
class Chunk:
    """The content of one message."""

    text: str
    entities: list[dict[str, Any]] = field(default_factory=list)

    def params(self) -> dict[str, Any]:
        return {"text": self.text, "entities": self.entities}


@dataclass(slots=True)
class _Span:
    mark: Mark
    start: int
    end: int


def split(runs: Sequence[Run]) -> list[Chunk]:
    text = "".join(run.text for run in runs)
    spans = _spans(runs)
    chunks, position = [], 0
    while visible := _VISIBLE.search(text, position):
        # Skip blank lines, but keep the indentation of the first line that shows.
        start = max(position, text.rfind("\n", position, visible.start()) + 1)
        if visible.start() - start > MAX_UNITS // 4:
            start = visible.start()
        while spans and spans[0].end <= start:
            spans.popleft()
        end, position = _boundary(text, start, _limit(text, start, spans))
        inside = []
        while spans and spans[0].start < end:
            inside.append(spans.popleft())
        spans.extendleft(span for span in reversed(inside) if span.end > end)
        if _VISIBLE.search(text, start, end):
            chunks.append(_chunk(text[start:end].rstrip(), start, inside))
    return chunks


def _spans(runs: Sequence[Run]) -> deque[_Span]:
    """Where each mark applies, in order of start, joined across neighbouring runs."""
    spans: deque[_Span] = deque()
    latest: dict[Mark, _Span] = {}
    start = 0
    for text, marks in runs:
        end = start + len(text)
        for mark in marks if text else ():
            span = latest.get(mark)
            if span and span.end == start:
                span.end = end
            else:
                latest[mark] = _Span(mark, start, end)
                spans.append(latest[mark])
        start = end
    return spans


def _limit(text: str, start: int, spans: deque[_Span]) -> int:
    """The furthest that a message which begins at `start` may reach."""
    units = text[start : start + MAX_UNITS].encode("utf-16-le")[: 2 * MAX_UNITS]
    limit = start + len(units.decode("utf-16-le", "ignore"))
    entities = url_bytes = 0
    for span in spans:
        if span.start >= limit:
            break
        if span.end > start:
            entities += 1
            url_bytes += len(span.mark.url.encode())
            if entities > MAX_ENTITIES or url_bytes > MAX_URL_BYTES_IN_ALL:
                return span.start
    return limit


def _boundary(text: str, start: int, limit: int) -> tuple[int, int]:
    """Where this message ends, and where the next one begins."""
    if limit == len(text):
        return limit, limit
    earliest = (start + limit + 1) // 2
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, earliest, limit + len(gap))) != -1:
            return found, found + len(gap)
    end = next((at for at in range(limit, earliest, -1) if not _joined(text, at)), limit)
    return end, end


def _joined(text: str, at: int) -> bool:
    """Whether a cut here would part an accent from its letter, or break an emoji."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Sk")


def _chunk(text: str, origin: int, spans: list[_Span]) -> Chunk:
    entities = []
    position = offset = 0
    for span in spans:
        start, end = max(span.start - origin, 0), min(span.end - origin, len(text))
        if start >= end:
            continue
        offset += utf16_length(text[position:start])
        position = start
        entity = {name: value for name, value in span.mark._asdict().items() if value}
        entities.append(entity | {"offset": offset, "length": utf16_length(text[start:end])})
    return Chunk(text, entities)
