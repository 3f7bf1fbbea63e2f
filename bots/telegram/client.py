"""One bot's calls to the Bot API, in raw JSON.

This sits on python-telegram-bot's request layer rather than its `Bot`, which lags behind the
API, fails a whole batch over one update that it cannot parse, and shows the token in its repr.
"""

import asyncio
import re
import warnings
from collections.abc import Awaitable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from telegram import InputFile
from telegram import error as ptb
from telegram.request import RequestData
from telegram.request._requestparameter import RequestParameter
from telegram.warnings import PTBDeprecationWarning

from bots.telegram import errors
from bots.telegram.transport import request_for
from botyard.core.redaction import MASK

T = TypeVar("T")

# Sent with every poll: Telegram otherwise keeps whatever an earlier program asked for.
ALLOWED_UPDATES = (
    "message",
    "edited_message",
    "callback_query",
    "my_chat_member",
    "managed_bot",
    "stopped_message_generation",
)
POLL_SECONDS = 50
POLL_GRACE_SECONDS = 10
CALL_SECONDS = 30
TRANSFER_SECONDS = 300
# A bot that is muted in a group is told so with a 400, like a malformed call.
_CLOSED = re.compile(
    "chat not found|rights to send (text|a message)|chat_write_forbidden|chat_restricted"
)
PUBLIC_HOST = "api.telegram.org"

# Raised on every flood wait, about a change of type that `_translate` already allows for.
warnings.filterwarnings("ignore", ".*`retry_after`", PTBDeprecationWarning)


class Client:
    """Every method raises a `TelegramError` on failure, and none retries."""

    def __init__(self, token: str, url: str, proxy: str = "") -> None:
        root, path = url.rstrip("/"), quote(token, safe=":")
        self._api = f"{root}/bot{path}/"
        self._files = f"{root}/file/bot{path}/"
        # Only a server of the operator's own, reached directly, may name a file on this disk.
        self._self_hosted = urlsplit(root).hostname != PUBLIC_HOST and not proxy
        self._secrets = (path, token.rpartition(":")[2], urlsplit(proxy).password)
        self._request = request_for(proxy)

    async def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        return await self._post(method, _parameters(params or {}), CALL_SECONDS)

    async def upload(
        self, method: str, params: Mapping[str, Any], field: str, filename: str, data: bytes
    ) -> Any:
        file = RequestParameter(field, None, [InputFile(data, filename)])
        return await self._post(method, [*_parameters(params), file], TRANSFER_SECONDS)

    async def poll(
        self,
        offset: int | None,
        timeout: int = POLL_SECONDS,  # noqa: ASYNC109 (Telegram's parameter, not a deadline)
    ) -> list[dict[str, Any]]:
        """Confirm the updates before `offset`, and wait up to `timeout` seconds for more."""
        params = {"offset": offset, "timeout": timeout, "allowed_updates": ALLOWED_UPDATES}
        updates = await self._post("getUpdates", _parameters(params), timeout + POLL_GRACE_SECONDS)
        if not isinstance(updates, list) or not all(map(_is_update, updates)):
            raise errors.Unreachable("Telegram's answer was not a list of updates")
        return updates

    async def download(self, file_id: str, max_bytes: int) -> bytes:
        """A file past `max_bytes` is `Rejected` in Telegram's own words, "file is too big"."""
        file = await self.call("getFile", {"file_id": file_id})
        if not isinstance(file, dict) or not (path := file.get("file_path")):
            raise errors.Rejected("The file is no longer available")
        _check_size(file.get("file_size", 0), max_bytes)
        if self._self_hosted and path.startswith("/"):
            data = await asyncio.to_thread(_read_local, Path(path), max_bytes + 1)
        else:
            fetch = self._request.retrieve(self._files + quote(path))
            try:
                data = await self._guarded(fetch, TRANSFER_SECONDS)
            except errors.Unauthorized:
                # The token worked a moment ago, so this 404 is about the file.
                raise errors.Rejected("The file is no longer available") from None
        _check_size(len(data), max_bytes)
        return data

    async def close(self) -> None:
        await self._request.shutdown()

    async def _post(self, method: str, parameters: list[RequestParameter], seconds: float) -> Any:
        request = self._request.post(self._api + method, RequestData(parameters))
        return await self._guarded(request, seconds)

    async def _guarded(self, request: Awaitable[T], seconds: float) -> T:
        failure: errors.TelegramError
        try:
            # Cancelling a request closes its connection, so a retry cannot land on a dead one.
            async with asyncio.timeout(seconds):
                return await request
        except TimeoutError:
            failure = errors.Unreachable(f"Telegram did not answer within {seconds:g} s")
        except KeyError:
            failure = errors.Unreachable("Telegram's answer held no result")
        except ptb.TelegramError as error:
            failure = _translate(error, self._describe(error))
        # Raised out here so that the original, which may quote the URL, is not chained to it.
        raise failure

    def _describe(self, error: ptb.TelegramError) -> str:
        cause = error.__cause__
        text = (str(cause) or type(cause).__name__) if cause else error.message
        for secret in filter(None, self._secrets):
            # The library changes the case of some messages.
            text = re.sub(re.escape(secret), MASK, text, flags=re.IGNORECASE)
        return text[:300]


def _translate(error: ptb.TelegramError, text: str) -> errors.TelegramError:
    said = text.lower()
    match error:
        case _ if error.__cause__:
            # A network fault, or some proxy's error page, whose status says nothing of the bot.
            pass
        case ptb.RetryAfter(retry_after=wait):
            return errors.FloodWait(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        case ptb.ChatMigrated():
            return errors.ChatMigrated(error.new_chat_id)
        case ptb.Conflict():
            return errors.Conflict(text, webhook="webhook" in said)
        case ptb.Forbidden():
            return errors.ChatClosed(text)
        case ptb.BadRequest():
            return errors.ChatClosed(text) if _CLOSED.search(said) else errors.Rejected(text)
        case _ if "method not found" in said or "entity too large" in said:
            return errors.Rejected(text)
        case ptb.InvalidToken():
            return errors.Unauthorized("Telegram does not accept this bot's token")
    return errors.Unreachable(f"Could not reach Telegram: {text}")


def _parameters(params: Mapping[str, Any]) -> list[RequestParameter]:
    return [RequestParameter(name, value, None) for name, value in params.items()]


def _is_update(update: object) -> bool:
    return isinstance(update, dict) and isinstance(update.get("update_id"), int)


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise errors.Rejected(f"The file is too big: the limit is {max_bytes:,} bytes")


def _read_local(path: Path, limit: int) -> bytes:
    """A Bot API server in local mode names a file on its disk and does not serve it."""
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        reason = error.strerror
    # Not chained: the server names its directories after the token.
    raise errors.Rejected(
        f"Could not read the Bot API server's file ({reason}). "
        "Mount its data directory on this machine, at the same path."
    )
