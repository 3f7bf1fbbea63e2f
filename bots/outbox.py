"""Writing to the outbox. What is written here is sent once the transaction commits."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, Unpack
from uuid import UUID

from django.db.models import F, QuerySet

from bots import hints
from bots.models import Outgoing
from bots.telegram.address import NOWHERE, Address
from bots.telegram.rendering import Chunk, Part, compose
from botyard.core.doorbell import doorbell
from botyard.core.errors import Refused
from botyard.core.prepared import Insert
from botyard.core.text import clip, one_line, printable, storable

MAX_UPLOAD = 50_000_000
MAX_PHOTO = 10_000_000
MAX_CAPTION = 1024
PHOTO_ENDINGS = (".png", ".jpg", ".jpeg", ".webp")

_insert = Insert(Outgoing)


class Button(NamedTuple):
    label: str
    data: str


def button(label: str, *route: object) -> Button:
    """`route` is the name of a press handler, then its arguments: 64 bytes in all."""
    return Button(one_line(label, 60) or "…", ":".join(map(str, route)))


Keyboard = Sequence[Sequence[Button]]


class Options(TypedDict, total=False):
    key: str
    """Names the first message. Sending under the same name again edits that message."""
    preview: bool
    """It will be replaced, so it may wait or be skipped, and never overwrites a final text."""
    unhurried: bool
    """As an edit, it waits behind the chat's other messages. A preview always does."""
    buttons: Keyboard
    reply_to: int | None
    silent: bool
    urgent: bool


def say(bot_id: int, address: Address, *parts: Part, **options: Unpack[Options]) -> None:
    """Send one of our own messages. A plain string is never read as markup."""
    send(bot_id, address, compose(*parts), **options)


def send(
    bot_id: int, address: Address, chunks: Sequence[Chunk], **options: Unpack[Options]
) -> None:
    if not chunks:
        return
    priority = Outgoing.Priority.URGENT if options.get("urgent") else Outgoing.Priority.NORMAL
    rows = [
        _row(bot_id, address, params=_params(chunk, options), priority=priority)
        for chunk in chunks
    ]
    first = rows[0]
    first.key, first.final = options.get("key", ""), not options.get("preview")
    first.params |= replying(options.get("reply_to"))
    if buttons := options.get("buttons"):
        rows[-1].params["reply_markup"] = _markup(buttons)
    if first.key and _rewrite(first, unhurried=options.get("unhurried", not first.final)):
        rows.pop(0)
    for row in rows:
        _insert(row)
    doorbell.ring(hints.OUTBOX, bot_id, address.chat_id)


def call(
    bot_id: int, method: str, params: dict[str, Any], address: Address = NOWHERE, **fields: Any
) -> None:
    """Any other call. With an address it names that chat, and keeps its place in its order."""
    _insert(_row(bot_id, address, method=method, params=params, **fields))
    doorbell.ring(hints.OUTBOX, bot_id, address.chat_id)


def send_file(
    bot_id: int,
    address: Address,
    name: str,
    data: bytes,
    caption: str = "",
    *,
    voice: bool = False,
    parcel: UUID | None = None,
) -> None:
    """An image goes as a photo if it is small enough, and as a document if Telegram objects."""
    if not data or len(data) > MAX_UPLOAD:
        raise Refused(f"{name} cannot be sent: Telegram takes files of 1 byte to 50 MB.")
    photo = name.lower().endswith(PHOTO_ENDINGS) and len(data) <= MAX_PHOTO
    method = "sendVoice" if voice else "sendPhoto" if photo else "sendDocument"
    fits = len(caption) <= MAX_CAPTION
    params = {"caption": storable(caption)} if caption and fits else {}
    file = {"file": b"" if parcel else data, "file_name": clip(printable(name), 255)}
    call(bot_id, method, params, address, parcel=parcel, **file)
    if not fits:
        say(bot_id, address, caption)


def add_buttons(bot_id: int, address: Address, key: str, buttons: Keyboard) -> None:
    """Add rows of buttons to the message with this key, sent or not."""
    if row := _named(bot_id, address.chat_id, key).first():
        rows = row.params.get("reply_markup", {}).get("inline_keyboard", [])
        row.params["reply_markup"] = {
            "inline_keyboard": rows + _markup(buttons)["inline_keyboard"]
        }
        _rewrite(row, unhurried=False)
        doorbell.ring(hints.OUTBOX, bot_id, address.chat_id)


def previews(bot_id: int) -> QuerySet[Outgoing]:
    return Outgoing.objects.filter(bot=bot_id, final=False)


def conclude(abandoned: QuerySet[Outgoing], text: str) -> None:
    """Give previews that will get no final text of their own this one, so that none looks busy."""
    for bot_id, key, *address in abandoned.values_list("bot", "key", "chat_id", "thread_id"):
        say(bot_id, Address(*address), text, key=key, unhurried=True, silent=True)


def replying(message_id: int | None) -> dict[str, Any]:
    if not message_id:
        return {}
    return {"reply_parameters": {"message_id": message_id, "allow_sending_without_reply": True}}


def addresses_of(bot_id: int, key: str) -> list[Address]:
    """Everywhere that a message was sent under this name."""
    rows = Outgoing.objects.filter(bot=bot_id, key=key).values_list("chat_id", "thread_id")
    return [Address(*row) for row in rows]


def unsent(bot_id: int, chat_id: int) -> QuerySet[Outgoing]:
    states = (Outgoing.State.PENDING, Outgoing.State.PARKED)
    return Outgoing.objects.filter(bot=bot_id, chat_id=chat_id, state__in=states)


def _row(bot_id: int, address: Address, **fields: Any) -> Outgoing:
    return Outgoing(bot_id=bot_id, chat_id=address.chat_id, thread_id=address.thread_id, **fields)


def _params(chunk: Chunk, options: Options) -> dict[str, Any]:
    params = {**chunk.params(), "link_preview_options": {"is_disabled": True}}
    if options.get("silent"):
        params["disable_notification"] = True
    return params


def _markup(buttons: Keyboard) -> dict[str, Any]:
    rows = [[{"text": b.label, "callback_data": b.data} for b in row] for row in buttons]
    return {"inline_keyboard": rows}


def _named(bot_id: int, chat_id: int, key: str) -> QuerySet[Outgoing]:
    return Outgoing.objects.filter(bot=bot_id, key=key, chat_id=chat_id)


def _rewrite(new: Outgoing, *, unhurried: bool) -> bool:
    """Put new content in the row that has this key, if there is one."""
    named = _named(new.bot_id, new.chat_id, new.key)
    old = named.only("params", "final", "message_id").first()
    if old is None:
        return False
    if (old.params, old.final) != (new.params, new.final):
        waits = unhurried and old.message_id
        (named if new.final else named.filter(final=False)).update(
            params=new.params,
            final=new.final,
            priority=Outgoing.Priority.PREVIEW if waits else new.priority,
            state=Outgoing.State.PENDING,
            version=F("version") + 1,
        )
    return True
