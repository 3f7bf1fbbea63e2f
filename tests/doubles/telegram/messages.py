"""What a chat holds."""

import time
from dataclasses import dataclass, field

from tests.doubles.telegram.calls import File


@dataclass(eq=False, repr=False)
class Message:
    """Stays current: an edit changes it in place."""

    raw: dict
    from_bot: bool
    file: File | None = None
    silent: bool = False
    deleted: bool = False
    edits: list = field(default_factory=list)
    at: float = field(default_factory=time.monotonic)

    @property
    def id(self):
        return self.raw["message_id"]

    @property
    def text(self):
        return self.raw.get("text") or self.raw.get("caption", "")

    @property
    def entities(self):
        return self.raw.get("entities") or self.raw.get("caption_entities", [])

    @property
    def keyboard(self):
        return self.raw.get("reply_markup", {}).get("inline_keyboard", [])

    @property
    def buttons(self):
        return [button["text"] for row in self.keyboard for button in row]

    @property
    def thread_id(self):
        return self.raw["message_thread_id"] if self.raw.get("is_topic_message") else 0

    @property
    def reply_to(self):
        return self.raw.get("reply_to_message", {}).get("message_id")

    def button(self, label_prefix):
        buttons = (button for row in self.keyboard for button in row)
        return next((b for b in buttons if b["text"].startswith(label_prefix)), None)

    def styled(self, kind):
        """The pieces of text under entities of this type."""
        encoded = self.text.encode("utf-16-le")
        spans = ((2 * e["offset"], 2 * e["length"]) for e in self.entities if e["type"] == kind)
        return [encoded[start : start + size].decode("utf-16-le") for start, size in spans]

    def __repr__(self):
        who = "bot" if self.from_bot else self.raw["from"]["first_name"]
        topic = self.thread_id and f"in topic {self.thread_id}"
        extras = filter(None, (self.buttons, self.file, topic, self.deleted and "deleted"))
        return " ".join(map(str, (f"#{self.id} {who}: {self.text!r}", *extras)))


@dataclass
class Draft:
    at: float
    id: int
    thread_id: int
    text: str
    entities: list


class Room:
    """One chat's state, shared by every view of it."""

    def __init__(self, raw):
        self.raw = raw
        self.private = raw["type"] == "private"
        self.messages, self.topics, self.reactions = {}, {}, {}
        self.drafts, self.actions = [], []
        self.refusal = None  # why the bot can no longer write here
        self.seen = set()

    def add(self, sender, fields, *, thread_id=0, reply_to=None, **state):
        raw = {"message_id": len(self.messages) + 1, "date": int(time.time())}
        raw |= {"chat": self.raw, "from": sender}
        if thread_id:
            raw |= {"message_thread_id": thread_id, "is_topic_message": True}
        if reply_to:
            raw["reply_to_message"] = {
                name: value for name, value in reply_to.raw.items() if name != "reply_to_message"
            }
        message = Message(raw | fields, **state)
        self.messages[message.id] = message
        return message
