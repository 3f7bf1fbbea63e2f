"""The end of an answer that is still being written."""

import re

from bots.telegram.rendering.chunks import MAX_UNITS, Chunk
from bots.telegram.rendering.markdown import render

# How far back to look for the start of a code block. A wrong guess only misformats a preview.
LOOKBACK = 32_000
_FENCE = re.compile(r"\n *(`{3,}+|~{3,}+)([^`\n]*+)(?=\n)")


def preview(markdown: str) -> Chunk | None:
    """As much of the end as fits one message, at a cost that does not grow with the rest."""
    size = MAX_UNITS
    while len(chunks := render(_tail(markdown, size))) > 1:
        size = size * 3 // 4
    return chunks[0] if chunks else None


def _tail(markdown: str, size: int) -> str:
    if len(markdown) <= size:
        return markdown
    cut = len(markdown) - size * 15 // 16  # leaves room for the ellipsis and for list indents
    cut = markdown.find("\n", cut, cut + size // 4) + 1 or cut
    fence = _open_fence(markdown[max(cut - LOOKBACK, 0) : cut])
    return f"…\n\n{fence}{markdown[cut:]}"


def _open_fence(before: str) -> str:
    """The line that opened the code block in which `before` ends, if it ends in one."""
    fence = language = ""
    for marker, info in _FENCE.findall("\n" + before):
        if not fence or (marker.startswith(fence) and info.strip()):
            # Only an opening fence names a language, which corrects a start in mid-block.
            fence, language = marker, info.strip().partition(" ")[0]
        elif marker.startswith(fence):
            fence = ""
    return f"{fence[:32]}{language[:32]}\n" if fence else ""
