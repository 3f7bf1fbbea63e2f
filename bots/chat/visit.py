from dataclasses import dataclass
from typing import Unpack

from django.db.models import Q, QuerySet

from access.audit import Actor
from access.models import Allowed, Person
from bots import outbox
from bots.models import Bot, Chat, Incoming
from bots.telegram.rendering import Part
from bots.telegram.updates import Message, Press
from botyard.core.errors import Refused


@dataclass(frozen=True, slots=True)
class Visit:
    """One message or button press, from someone who is allowed in."""

    bot: Bot
    chat: Chat
    entry: Allowed
    update: Message | Press

    @property
    def person(self) -> Person:
        return self.entry.person

    @property
    def actor(self) -> Actor:
        return Actor.of_person(self.person)

    @property
    def is_owner(self) -> bool:
        return self.entry.is_owner

    @property
    def kept(self) -> QuerySet[Incoming]:
        """The messages of this chat or topic that wait for a claim, or for the bot to wake."""
        chat = self.chat
        kept = self.bot.inbox.filter(state=Incoming.State.WAITING, chat_id=chat.chat_id)
        in_topic = Q(payload__message__has_key="is_topic_message")
        if not chat.thread_id:
            return kept.exclude(in_topic)
        return kept.filter(in_topic, payload__message__message_thread_id=chat.thread_id)

    def require_owner(self, to: str) -> None:
        if not self.is_owner:
            raise Refused(f"Only an owner of this bot may {to}.")

    def say(self, *parts: Part, **options: Unpack[outbox.Options]) -> None:
        outbox.say(self.bot.pk, self.chat.address, *parts, **options)

    def reply(self, *parts: Part, **options: Unpack[outbox.Options]) -> None:
        """Say something about this very message, quoting it."""
        options["reply_to"] = self.update.message_id
        self.say(*parts, **options)
