"""What is waiting for a terminal: messages, notices, and verdicts on its prompts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from bots import inbox
from bots.chat import gate
from bots.models import Bot, Incoming, Terminal, VoiceJob
from bots.telegram import updates
from bots.terminals.presence import held_by
from botyard.remote.wire import Delivery, Kind, State


@dataclass(frozen=True, slots=True)
class Source:
    kind: Kind
    rows: QuerySet[Any]

    def id_of(self, pk: int) -> str:
        return f"{self.kind}:{pk}"

    def among(self, ids: Collection[str]) -> QuerySet[Any]:
        parts = (each.partition(":") for each in ids)
        pks = [pk for kind, _, pk in parts if kind == self.kind and pk.isdecimal()]
        return self.rows.filter(pk__in=pks)


def state(terminal: Terminal, sent: Collection[str]) -> State:
    """All that waits, with the content of whatever is not among `sent`."""
    waiting: list[str] = []
    new: list[Delivery] = []
    for source in _sources(terminal, held_by(terminal).filter(mode=Bot.Mode.AWAKE)):
        ids = [source.id_of(pk) for pk in source.rows.values_list("pk", flat=True)]
        waiting += ids
        new += _deliveries(source, {each for each in ids if each not in sent})
    holding = list(held_by(terminal).values_list("name", flat=True))
    return State(holding=holding, waiting=waiting, new=new)


@transaction.atomic
def acknowledge(terminal: Terminal, ids: Collection[str]) -> None:
    messages, *others = _sources(terminal, held_by(terminal))
    messages.among(ids).update(state=Incoming.State.DONE)
    for source in others:
        source.among(ids).delete()


def _sources(terminal: Terminal, bots: QuerySet[Bot]) -> list[Source]:
    unread = Incoming.objects.filter(state=Incoming.State.WAITING, bot__in=bots)
    # As with a workspace, what follows a recording waits for its words.
    ahead = VoiceJob.objects.filter(
        turn=None,
        chat__bot=OuterRef("bot"),
        chat__chat_id=OuterRef("chat_id"),
        incoming__lte=OuterRef("pk"),
    )
    return [
        Source("message", unread.exclude(Exists(ahead)).order_by("pk")),
        Source("notice", terminal.notices.order_by("pk")),
        Source("verdict", terminal.prompts.exclude(verdict="").order_by("pk")),
    ]


def _deliveries(source: Source, ids: Collection[str]) -> Iterator[Delivery]:
    load_bot = cache(inbox.load)
    for row in source.among(ids):
        if source.kind == "notice":
            content = row.text, {"bot": row.bot_name, "event": "claim_lost"}
        elif source.kind == "verdict":
            content = "", {"request_id": row.request_id, "behavior": row.verdict}
        elif message := _message(load_bot(row.bot_id), row):
            content = message
        else:
            continue
        yield Delivery(id=source.id_of(row.pk), kind=source.kind, text=content[0], meta=content[1])


def _message(bot: Bot, row: Incoming) -> tuple[str, dict[str, str]] | None:
    message = updates.parse(row.payload)
    # Its sender may have been revoked since.
    if not (isinstance(message, updates.Message) and (visit := gate.readmit(bot, message))):
        Incoming.objects.filter(pk=row.pk).update(state=Incoming.State.DONE)
        return None
    meta = {
        "bot": bot.name,
        "chat_id": message.chat_id,
        "thread_id": message.thread_id,
        "message_id": message.message_id,
        "user": visit.person.username or visit.person.name,
        "user_id": visit.person.telegram_id,
        "role": "owner" if visit.is_owner else "guest",
        "ts": message.date.isoformat(),
        "forwarded_from": message.forwarded_from,
        "quote": message.quote,
    }
    text = message.text
    if file := message.file:
        for name in ("kind", "file_id", "name", "mime", "size"):
            meta[f"attachment_{name}"] = getattr(file, name)
        if hasattr(row, "heard") and row.heard.words:
            meta["transcribed"] = "true"
            text = f"{text}\n\n{row.heard.words}".strip()
    text = text or f"({file.kind if file else message.unsupported})"
    return text, {name: str(value) for name, value in meta.items() if value}
