"""What an incoming message says, as Markdown that an agent can read."""

import re
from collections.abc import Callable, Iterator

from bots.telegram.fields import Fields
from botyard.core.text import storable

MAX_DEPTH = 40
# The fields of a rich block or span that hold its content, in reading order.
RICH_CONTENT = (
    "summary", "text", "expression", "alternative_text", "blocks", "items", "cells", "caption",
    "credit",
)  # fmt: skip
RICH_MEDIA = {"photo", "video", "animation", "audio", "voice_note", "map"}


def words(message: Fields) -> str:
    for kind, describe in DESCRIBERS.items():
        if message[kind]:
            return describe(message[kind])
    return "".join(_marked_up(piece, entity) for piece, entity in _pieces(message, _hides_meaning))


def mentions(message: Fields) -> frozenset[str]:
    """Who is addressed: lower-case usernames without the @, and ids."""
    found = set()
    for piece, entity in _pieces(message, _addresses):
        if user_id := entity["user"].number("id"):
            found.add(str(user_id))
        elif entity and "@" in piece:
            found.add(piece.partition("@")[2].lower())
    return frozenset(found)


def _hides_meaning(kind: str) -> bool:
    return kind in ("code", "pre", "text_link")


def _addresses(kind: str) -> bool:
    return kind in ("mention", "text_mention", "bot_command")


def _pieces(message: Fields, wanted: Callable[[str], bool]) -> Iterator[tuple[str, Fields]]:
    """The whole text, cut at the wanted entities. Pieces between them get an empty entity."""
    text = message.text("text") or message.text("caption")
    entities = message.each("entities") or message.each("caption_entities")
    units, done = text.encode("utf-16-le"), 0
    for entity in sorted(entities, key=lambda entity: entity.number("offset")):
        start = 2 * entity.number("offset")
        end = start + 2 * entity.number("length")
        if wanted(entity.text("type")) and done <= start < end <= len(units):
            yield units[done:start].decode("utf-16-le", "replace"), Fields(None)
            yield units[start:end].decode("utf-16-le", "replace"), entity
            done = end
    yield units[done:].decode("utf-16-le", "replace"), Fields(None)


def _marked_up(text: str, entity: Fields) -> str:
    kind = entity.text("type")
    if kind in ("text_link", "url"):
        return f"[{text}]({entity.text('url')})"
    if kind not in ("code", "pre"):
        return text
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    if kind == "code":
        return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
    fence = ticks.ljust(3, "`")
    opening = "\n" if entity.number("offset") else ""
    return f"{opening}{fence}{entity.text('language')}\n{text}\n{fence}\n"


def _rich(node: object, separator: str = "", depth: int = 0) -> str:
    """Flatten by field name, so that a kind of block added later still gives up its text."""
    if depth > MAX_DEPTH:
        return "…"
    if isinstance(node, str):
        return storable(node)
    if isinstance(node, list):
        inner = " | " if separator == "\n" else ""
        return separator.join(_rich(child, inner, depth + 1) for child in node)
    block = Fields(node)
    parts = (
        _rich(block.raw[name], "\n" if name in ("blocks", "items", "cells") else "", depth + 1)
        for name in RICH_CONTENT
        if name in block
    )
    text, kind = "\n".join(filter(None, parts)), block.text("type")
    if kind in RICH_MEDIA:
        return f"[Embedded {kind}, not passed on] {text}".rstrip()
    if "label" in block:
        box = _checkbox(block.flag("is_checked")) if block.flag("has_checkbox") else ""
        return f"{block.text('label')} {box}{text}"
    return _marked_up(text, block)


def _checkbox(checked: bool) -> str:
    return "[x] " if checked else "[ ] "


def _coordinates(location: Fields) -> str:
    values = (location.raw.get(name) for name in ("latitude", "longitude"))
    return ", ".join(str(value) for value in values if isinstance(value, int | float))


def _venue(venue: Fields) -> str:
    return f"[Venue: {venue.join(', ', 'title', 'address')} ({_coordinates(venue['location'])})]"


def _contact(contact: Fields) -> str:
    return f"[Contact: {contact.join(' ', 'first_name', 'last_name', 'phone_number')}]"


def _poll(poll: Fields) -> str:
    options = "".join(f"\n- {option.text('text')}" for option in poll.each("options"))
    return f"[Poll: {poll.text('question')}]{options}"


def _checklist(checklist: Fields) -> str:
    tasks = "".join(
        f"\n- {_checkbox(bool(task.number('completion_date')))}{task.text('text')}"
        for task in checklist.each("tasks")
    )
    return f"[Checklist: {checklist.text('title')}]{tasks}"


# A venue comes with a location too, so it is looked for first.
DESCRIBERS: dict[str, Callable[[Fields], str]] = {
    "rich_message": lambda rich: _rich(rich.raw).strip(),
    "venue": _venue,
    "location": lambda location: f"[Location: {_coordinates(location)}]",
    "contact": _contact,
    "poll": _poll,
    "checklist": _checklist,
    "dice": lambda dice: f"[Dice: {dice.text('emoji')} rolled {dice.number('value')}]",
    "sticker": lambda sticker: f"[Sticker: {sticker.text('emoji') or 'no emoji'}]",
}
