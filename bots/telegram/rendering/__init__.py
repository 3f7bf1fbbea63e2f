"""Text as Telegram messages. Formatting travels as entities, so nothing is ever escaped."""

from bots.telegram.rendering.chunks import Chunk
from bots.telegram.rendering.markdown import render
from bots.telegram.rendering.parts import Part, bold, code, compose, italic, pre
from bots.telegram.rendering.tail import preview

__all__ = ["Chunk", "Part", "bold", "code", "compose", "italic", "pre", "preview", "render"]
