"""Raw updates as frozen values. Parsing never raises: what makes no sense gives None."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bots.telegram import content
from bots.telegram.fields import Fields

# An animation is also sent as a document, so it is looked for first.
FILE_KINDS = ("animation", "document", "voice", "audio", "video_note", "video", "sticker")
UNSUPPORTED_KINDS = ("story", "game", "paid_media", "invoice", "giveaway", "giveaway_winners")
CHAT_TYPES = ("private", "group", "supergroup")
LAST_TIMESTAMP = 2**33


@dataclass(frozen=True, slots=True)
class Sender:
    id: int
    name: str
    username: str = ""
    is_bot: bool = False


@dataclass(frozen=True, slots=True)
class File:
    kind: str
    file_id: str
    name: str = ""
    mime: str = ""
    size: int = 0
    seconds: int = 0


@dataclass(frozen=True, slots=True)
class Message:
    chat_id: int
    chat_title: str
    private: bool
    thread_id: int  # 0 unless the message is in a real topic
    message_id: int
    date: datetime
    sender: Sender | None  # None for someone who posts as a group or a channel
    text: str = ""
    file: File | None = None
    album: str = ""
    quote: str = ""
    quote_from: Sender | None = None
    quote_file: File | None = None
    forwarded_from: str = ""
    mentions: frozenset[str] = frozenset()
    edited: bool = False
    unsupported: str = ""  # the name of a kind of message that cannot be passed on
    topic_name: str = ""


@dataclass(frozen=True, slots=True)
class Press:
    id: str
    sender: Sender
    chat_id: int
    thread_id: int
    private: bool
    message_id: int
    data: str


@dataclass(frozen=True, slots=True)
class Membership:
    """The bot was added to a chat or removed from it, or was blocked or unblocked."""

    chat_id: int
    chat_title: str
    private: bool
    sender: Sender
    present: bool


@dataclass(frozen=True, slots=True)
class Migration:
    """A group became a supergroup. Telegram says so twice, once in each."""

    old_id: int
    new_id: int


@dataclass(frozen=True, slots=True)
class ManagedBot:
    sender: Sender
    bot_id: int
    username: str


@dataclass(frozen=True, slots=True)
class DraftStopped:
    chat_id: int
    thread_id: int
    draft_id: int


Update = Message | Press | Membership | Migration | ManagedBot | DraftStopped


def parse(raw: dict[str, Any]) -> Update | None:
    update = Fields(raw)
    if message := update["message"]:
        return _migration(message) or _message(message, edited=False)
    if message := update["edited_message"]:
        return _message(message, edited=True)
    if query := update["callback_query"]:
        return _press(query)
    if change := update["my_chat_member"]:
        return _membership(change)
    if managed := update["managed_bot"]:
        sender, bot = _user(managed["user"]), _user(managed["bot"])
        return ManagedBot(sender, bot.id, bot.username) if sender and bot else None
    stop = update["stopped_message_generation"]
    if chat_id := _chat_id(stop):
        return DraftStopped(chat_id, stop.number("message_thread_id"), stop.number("draft_id"))
    return None


def _migration(message: Fields) -> Migration | None:
    here = _chat_id(message)
    old = message.number("migrate_from_chat_id") or here
    new = message.number("migrate_to_chat_id") or here
    return Migration(old, new) if here and old != new else None


def _message(message: Fields, edited: bool) -> Message | None:
    text, file = content.words(message), _file(message)
    unsupported = next((kind for kind in UNSUPPORTED_KINDS if kind in message), "")
    if not _chat_id(message) or not (text or file or unsupported):
        return None
    replied = message["reply_to_message"]
    # Telegram presents a topic's messages as replies to the one that created it.
    topic = replied["forum_topic_created"]
    if topic:
        replied = Fields(None)
    quoted = replied or message["external_reply"]
    return Message(
        chat_id=_chat_id(message),
        chat_title=_name(message["chat"]),
        private=_is_private(message),
        thread_id=_thread_id(message),
        message_id=message.number("message_id"),
        date=_date(message.number("edit_date" if edited else "date")),
        sender=_author(message),
        text=text,
        file=file,
        album=message.text("media_group_id"),
        quote=content.words(message["quote"] or quoted),
        quote_from=_author(replied),
        quote_file=_file(quoted),
        forwarded_from=_origin(message["forward_origin"]),
        mentions=content.mentions(message),
        edited=edited,
        unsupported=unsupported.replace("_", " "),
        topic_name=topic.text("name"),
    )


def _press(query: Fields) -> Press | None:
    message, sender = query["message"], _user(query["from"])
    if not sender or not _chat_id(message):
        return None
    return Press(
        id=query.text("id"),
        sender=sender,
        chat_id=_chat_id(message),
        thread_id=_thread_id(message),
        private=_is_private(message),
        message_id=message.number("message_id"),
        data=query.text("data"),
    )


def _membership(change: Fields) -> Membership | None:
    sender, member = _user(change["from"]), change["new_chat_member"]
    if not sender or not member or not _chat_id(change):
        return None
    # A restricted member may be in the chat or out of it.
    present = member.text("status") in ("member", "administrator") or member.flag("is_member")
    return Membership(
        _chat_id(change), _name(change["chat"]), _is_private(change), sender, present
    )


def _file(message: Fields) -> File | None:
    if sizes := message.each("photo") or message["live_photo"].each("photo"):
        kind, file = "photo", max(sizes, key=lambda s: s.number("width") * s.number("height"))
    else:
        kind = next((kind for kind in FILE_KINDS if kind in message), "")
        file = message[kind]
    if not kind or not file.text("file_id"):
        return None
    return File(
        kind=kind,
        file_id=file.text("file_id"),
        name=file.text("file_name"),
        mime=file.text("mime_type") or _implied_mime(kind, file),
        size=file.number("file_size"),
        seconds=file.number("duration"),
    )


def _implied_mime(kind: str, file: Fields) -> str:
    if kind != "sticker":
        return {"photo": "image/jpeg", "video_note": "video/mp4"}.get(kind, "")
    if file.flag("is_animated"):
        return "application/x-tgsticker"
    return "video/webm" if file.flag("is_video") else "image/webp"


def _chat_id(event: Fields) -> int:
    """0 for a channel, or when there is no chat."""
    return event["chat"].number("id") if event["chat"].text("type") in CHAT_TYPES else 0


def _is_private(event: Fields) -> bool:
    return event["chat"].text("type") == "private"


def _thread_id(message: Fields) -> int:
    # Plain reply chains have a thread id too.
    return message.number("message_thread_id") if message.flag("is_topic_message") else 0


def _date(timestamp: int) -> datetime:
    if 0 < timestamp < LAST_TIMESTAMP:
        return datetime.fromtimestamp(timestamp, UTC)
    return datetime.now(UTC)


def _author(message: Fields) -> Sender | None:
    # With `sender_chat`, `from` is a placeholder account that everyone shares.
    return None if "sender_chat" in message else _user(message["from"])


def _user(user: Fields) -> Sender | None:
    if not user.number("id"):
        return None
    return Sender(user.number("id"), _name(user), user.text("username"), user.flag("is_bot"))


def _name(who: Fields) -> str:
    return who.text("title") or who.join(" ", "first_name", "last_name")


def _origin(origin: Fields) -> str:
    if not origin:
        return ""
    who = origin["sender_user"] or origin["sender_chat"] or origin["chat"]
    return _name(who) or origin.text("sender_user_name") or "someone"
