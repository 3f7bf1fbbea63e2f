"""What a call to Telegram can fail with, sorted by what the caller should do next."""


class TelegramError(Exception):
    """A failed call. The message is fit to show and to store: it never holds the token."""


class Unauthorized(TelegramError):
    """The token is wrong or was revoked. Only a new one helps."""


class Conflict(TelegramError):
    """Something else receives this bot's updates: a webhook, or another poller."""

    def __init__(self, message: str, webhook: bool = False) -> None:
        super().__init__(message)
        self.webhook = webhook


class FloodWait(TelegramError):
    """The same call may be repeated after `seconds`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"Telegram asked the bot to wait {seconds:g} s")
        self.seconds = seconds


class ChatClosed(TelegramError):
    """The bot cannot write to this chat: it was blocked or removed, or the chat is gone."""


class ChatMigrated(TelegramError):
    """The group became a supergroup. Repeat the call with `chat_id`."""

    def __init__(self, chat_id: int) -> None:
        super().__init__(f"The group became the supergroup {chat_id}")
        self.chat_id = chat_id


class Rejected(TelegramError):
    """Telegram understood the call and refused it. Repeating it unchanged will not help."""

    def says(self, fragment: str) -> bool:
        return fragment.lower() in str(self).lower()


class Unreachable(TelegramError):
    """No usable answer came. A retry may help, but the call may also have taken effect."""
