"""A chat as one person sees it and acts in it."""

import re
import time
from dataclasses import dataclass, replace
from typing import Any

from tests.doubles.telegram.calls import TIMEOUT, File, Refusal, bad_request
from tests.doubles.telegram.messages import Room
from tests.doubles.telegram.rules import units

ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
ADDRESS = re.compile(r"(?<!\S)(?:(?P<bot_command>/\w+(?:@\w+)?)(?![\w/])|(?P<mention>@\w+))")


@dataclass
class Press:
    bot: Any
    answer: dict | None = None

    def wait_answer(self, timeout=TIMEOUT):
        """The text that the person is shown, which may be empty."""
        self.bot.wait_until(lambda: self.answer, timeout, "an answer to the button press")
        return self.answer.get("text", "")


@dataclass(repr=False)
class Chat:
    bot: Any
    room: Room
    user: dict
    thread_id: int = 0

    @property
    def id(self):
        return self.room.raw["id"]

    def topic(self, number, name=None):
        with self.bot.changing():
            self.room.topics.setdefault(number, name or f"Topic {number}")
            if not self.room.private:
                self.room.raw["is_forum"] = True
        return replace(self, thread_id=number)

    def member(self, user):
        """The same chat, with the person from `bot.user()` speaking."""
        return replace(self, user=user.user)

    def anonymous(self):
        return replace(self, user=ANONYMOUS_ADMIN)

    # What the person does.

    def send(self, reply_to=None, file=None, **fields):
        if self.user is ANONYMOUS_ADMIN:
            fields["sender_chat"] = self.room.raw
        if self.thread_id and not reply_to:
            created = {"name": self.room.topics[self.thread_id], "icon_color": 0}
            opening = {"message_id": self.thread_id, "date": 1, "chat": self.room.raw}
            fields.setdefault("reply_to_message", opening | {"forum_topic_created": created})
        place = {"thread_id": self.thread_id, "reply_to": reply_to}
        with self.bot.changing():
            message = self.room.add(self.user, fields, from_bot=False, file=file, **place)
            self.bot.push({"message": message.raw})
        return message

    def say(self, text, **fields):
        return self.send(**_text_fields(text) | fields)

    def edit(self, message, text):
        with self.bot.changing():
            message.raw = message.raw | _text_fields(text) | {"edit_date": int(time.time())}
            self.bot.push({"edited_message": message.raw})

    def send_file(self, kind, data, name="", mime="", seconds=0, size=None, **fields):
        """`size` overstates the file's size, to test limits without the bytes."""
        file = File(name, data, kind)
        extra = {"file_name": name, "mime_type": mime, "duration": seconds, "file_size": size}
        media = self.bot.store(file, **{key: value for key, value in extra.items() if value})
        if "caption" in fields:
            fields.setdefault("caption_entities", _text_fields(fields["caption"])["entities"])
        return self.send(file=file, **media, **fields)

    def send_photo(self, data, **fields):
        return self.send_file("photo", data, **fields)

    def send_document(self, data, name="file.bin", mime="application/octet-stream", **fields):
        return self.send_file("document", data, name, mime, **fields)

    def send_voice(self, data, seconds=1, **fields):
        return self.send_file("voice", data, mime="audio/ogg", seconds=seconds, **fields)

    def press(self, label_prefix="", message=None, *, data=None, timeout=TIMEOUT):
        """Press a button on `message`, or on the newest message that has one like it."""

        def find():
            candidates = [message] if message else reversed(self.messages)
            return next((m for m in candidates if data or m.button(label_prefix)), None)

        with self.bot.changing():
            found = self._wait(find, timeout, f"a button {label_prefix!r}")
            query = {"id": str(self.bot.next_id()), "from": self.user, "chat_instance": "1"}
            data = data or found.button(label_prefix)["callback_data"]
            press = self.bot.presses[query["id"]] = Press(self.bot)
            self.bot.push({"callback_query": query | {"message": found.raw, "data": data}})
        return press

    def stop_draft(self):
        stop = {"chat": self.room.raw, "draft_id": self.drafts[-1].id}
        thread = {"message_thread_id": self.thread_id} if self.thread_id else {}
        self.bot.push({"stopped_message_generation": stop | thread})

    def block(self, announce=True):
        self._set_status("kicked", "bot was blocked by the user", announce)

    def remove_bot(self, announce=True):
        self._set_status("left", f"bot was kicked from the {self.room.raw['type']} chat", announce)

    def add_bot(self):
        self._set_status("member", None, announce=True)

    unblock = add_bot

    def migrate(self, announce=True):
        """Turn the group into a supergroup, which is returned."""
        with self.bot.changing():
            new = replace(self, room=self.bot.group(title=self.room.raw["title"]).room)
            reason = "group chat was upgraded to a supergroup chat"
            self.room.refusal = bad_request(reason, migrate_to_chat_id=new.id)
            if announce:
                self.send(migrate_to_chat_id=new.id)
                new.send(migrate_from_chat_id=self.id)
        return new

    def _set_status(self, status, reason, announce):
        change = {
            "chat": self.room.raw,
            "from": self.user,
            "date": int(time.time()),
            "old_chat_member": {"status": "member" if reason else "left", "user": self.bot.me},
            "new_chat_member": {"status": status, "user": self.bot.me},
        }
        with self.bot.changing():
            self.room.refusal = reason and Refusal(403, f"Forbidden: {reason}")
            if announce:
                self.bot.push({"my_chat_member": change})

    # What the person sees.

    @property
    def messages(self):
        return [m for m in self._here(self.room.messages.values()) if m.from_bot and not m.deleted]

    @property
    def texts(self):
        return [message.text for message in self.messages]

    @property
    def drafts(self):
        return self._here(self.room.drafts)

    @property
    def reactions(self):
        """The bot's current emoji, by message id."""
        return dict(self.room.reactions)

    @property
    def actions(self):
        return list(self.room.actions)

    def wait_for(self, wanted="", timeout=TIMEOUT):
        matches = wanted if callable(wanted) else lambda message: wanted in message.text

        def find():
            for message in self.messages:
                # Returned once as it stands, and once for this question however it is edited.
                keys = {(message.id, len(message.edits)), (message.id, wanted)}
                if self.room.seen.isdisjoint(keys) and matches(message):
                    self.room.seen |= keys
                    return message
            return None

        return self._wait(find, timeout, f"a new message matching {wanted!r}")

    def wait_draft(self, text="", timeout=TIMEOUT):
        def find():
            return next((draft for draft in self.drafts if text in draft.text), None)

        return self._wait(find, timeout, f"a draft containing {text!r}")

    def _wait(self, find, timeout, what):
        __tracebackhide__ = True
        return self.bot.wait_until(find, timeout, what, shown=self)

    def _here(self, items):
        with self.bot.lock:
            return [item for item in items if self.thread_id in (0, item.thread_id)]

    def __repr__(self):
        with self.bot.lock:
            lines = [*self.room.messages.values(), *self.room.drafts[-1:]]
        return "\n  ".join([f"Chat {self.id}:", *map(repr, lines)])


def _text_fields(text):
    entities = [
        {"type": m.lastgroup, "offset": units(text[: m.start()]), "length": units(m[0])}
        for m in ADDRESS.finditer(text)
    ]
    return {"text": text, "entities": entities}
