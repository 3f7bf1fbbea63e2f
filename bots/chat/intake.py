"""Turns a message into a turn."""

from datetime import timedelta

from django.utils import timezone

from bots.chat import conversation
from bots.chat.visit import Visit
from bots.telegram.updates import Message
from botyard.core.errors import Refused

# Clients cut a long paste at 4,096 characters, or at a line end a little before.
SPLIT_LENGTH = 4096
NEAR_SPLIT = 3500
GATHER = timedelta(seconds=1)


def take(visit: Visit, message: Message) -> None:
    if message.file or message.unsupported:
        raise Refused("I can only pass on text. Describe it in a message instead.")
    if len(message.text) < NEAR_SPLIT:
        conversation.ask(visit, message.text)
        return
    separator = "" if len(message.text) >= SPLIT_LENGTH else "\n"
    conversation.ask(visit, message.text, not_before=timezone.now() + GATHER, separator=separator)
