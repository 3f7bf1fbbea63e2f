"""Telegram's limits. Where it would silently drop something, these refuse instead."""

import re
import struct
from urllib.parse import urlsplit

from telegram.constants import ChatAction, MessageEntityType, ReactionEmoji

from tests.doubles.telegram.calls import Malformed, bad_request, require

ACTIONS = {action.value for action in ChatAction}
ENTITY_TYPES = {kind.value for kind in MessageEntityType}
REACTIONS = {emoji.value for emoji in ReactionEmoji}
QUOTES = {"blockquote", "expandable_blockquote"}
STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
MONOSPACE = {"code", "pre"}
BLANK = re.compile(r"[\s\0- \u180e\u200b-\u200f\u202e\u2800\u3164\ufeff\ufffc]*")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def check_text(text, entities=(), *, caption=False, may_be_empty=False):
    require(not re.search("[\ud800-\udfff]", text), "strings must be encoded in UTF-8")
    if caption:
        require(len(text) <= 1024, "message caption is too long")
    else:
        require(len(text) <= 4096, "message is too long")
        require(text or may_be_empty, "message text is empty")
        require(may_be_empty or not BLANK.fullmatch(text), "text must be non-empty")
    require(len(entities) <= 100, "entities after the first 100 would be ignored")
    size = sum(24 + len(entity.get("url", "").encode()) for entity in entities)
    require(size <= 9500, "ENTITIES_TOO_LONG")
    encoded = text.encode("utf-16-le")
    for entity in entities:
        _check_entity(entity, encoded)
    _check_nesting(entities)


def _check_entity(entity, encoded):
    start, end = entity["offset"], entity["offset"] + entity["length"]
    require(entity["type"] in ENTITY_TYPES, "can't parse entities: Unsupported type specified")
    require(0 <= start < end <= len(encoded) // 2, "entity is empty or ends after the text")
    for edge, verb in ((start, "begins"), (end, "ends")):
        low_surrogate = b"\xdc" <= encoded[2 * edge + 1 : 2 * edge + 2] <= b"\xdf"
        require(not low_surrogate, f"entity {verb} in a middle of a UTF-16 symbol")
    if entity["type"] == "text_link":
        check_url(entity.get("url", ""), "entity")


def _check_nesting(entities):
    def rank(entity):
        kind = entity["type"]
        return entity["offset"], -entity["length"], kind not in QUOTES, kind not in STYLES

    around = []
    for entity in sorted(entities, key=rank):
        kind, end = entity["type"], entity["offset"] + entity["length"]
        around = [(outer, until) for outer, until in around if until > entity["offset"]]
        for outer, until in around:
            require(end <= until, f"{kind} partly overlaps {outer}")
            require(_may_hold(outer, kind), f"{outer} can't contain {kind}")
        around.append((kind, end))


def _may_hold(outer, inner):
    if outer in QUOTES:
        return inner not in QUOTES
    return not {outer, inner} & MONOSPACE and bool({outer, inner} & STYLES)


def check_url(url, owner):
    problem = f"{owner} URL '{url}' is invalid"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise Malformed(f"{problem}: Wrong HTTP URL") from None
    if parts.scheme != "tg":
        require(parts.hostname, f"{problem}: URL host is empty")
        require(parts.scheme in ("http", "https"), f"{problem}: Unsupported URL protocol")
        require(re.fullmatch(r"[\w-]+(\.[\w-]+)+", parts.hostname), f"{problem}: Wrong HTTP URL")
        require(port != 0, f"{problem}: Wrong port number specified in the URL")


def check_keyboard(rows):
    require(sum(map(len, rows)) <= 100, "reply markup is too long")
    require(all(len(row) <= 8 for row in rows), "buttons after the first 8 of a row are ignored")
    for button in (button for row in rows for button in row):
        require(button["text"].strip(), "inline keyboard button text is empty")
        actions = button.keys() - {"text", "style", "icon_custom_emoji_id"}
        require(len(actions) == 1, "an inline keyboard button needs exactly one action")
        require(button.get("style", "primary") in ("primary", "success", "danger"), "bad style")
        require(1 <= len(button.get("callback_data", "-").encode()) <= 64, "BUTTON_DATA_INVALID")
        if "copy_text" in button:
            require(1 <= len(button["copy_text"]["text"]) <= 256, "BUTTON_COPY_TEXT_INVALID")
        if "url" in button:
            check_url(button["url"], "inline keyboard button")


def check_commands(commands):
    require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
    for command in commands:
        require(re.fullmatch("[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
        require(1 <= len(command["description"].strip()) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")


def check_reactions(reactions):
    require(len(reactions) <= 1, "REACTIONS_TOO_MANY")
    require(all(reaction.get("emoji") in REACTIONS for reaction in reactions), "REACTION_INVALID")


def check_upload(kind, data):
    require(data, "file must be non-empty")
    require(len(data) <= (10 if kind == "photo" else 50) << 20, f"file is too big for a {kind}")
    if kind != "photo":
        return
    if not data.startswith((b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")):
        raise bad_request("IMAGE_PROCESS_FAILED")
    if data.startswith(b"\x89PNG") and data[12:16] == b"IHDR":
        short, long = sorted(struct.unpack(">II", data[16:24]))
        if short + long > 10_000 or long > 20 * short:
            raise bad_request("PHOTO_INVALID_DIMENSIONS")
