"""Our own messages, built from parts so that other people's text is never read as markup."""

from bots.telegram.rendering.chunks import Chunk, split
from bots.telegram.rendering.runs import BOLD, CODE, ITALIC, Run, pre_mark
from botyard.core.text import storable

Part = str | Run


def compose(*parts: Part) -> list[Chunk]:
    runs = (Run(part) if isinstance(part, str) else part for part in parts)
    return split([Run(storable(text), marks) for text, marks in runs])


def bold(text: str) -> Run:
    return Run(text, (BOLD,))


def italic(text: str) -> Run:
    return Run(text, (ITALIC,))


def code(text: str) -> Run:
    return Run(text, (CODE,))


def pre(text: str, language: str = "") -> Run:
    return Run(text, (pre_mark(language),))
