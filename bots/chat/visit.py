from dataclasses import dataclass
from typing import Unpack

from access.audit import Actor
from access.models import Allowed, Person
from bots import outbox
from bots.models import Bot, Chat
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

    def require_owner(self, to: str) -> None:
        if not self.is_owner:
            raise Refused(f"Only an owner of this bot may {to}.")

    def say(self, *parts: Part, **options: Unpack[outbox.Options]) -> None:
        outbox.say(self.bot.pk, self.chat.address, *parts, **options)

    def reply(self, *parts: Part, **options: Unpack[outbox.Options]) -> None:
        """Say something about this very message, quoting it."""
        options["reply_to"] = self.update.message_id
        self.say(*parts, **options)
