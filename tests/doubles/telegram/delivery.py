"""How updates reach a bot: by long poll or by webhook."""

import asyncio
import contextlib
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

import aiohttp

from tests.doubles.telegram.calls import Refusal

RETRY_SECONDS = 0.1
WEBHOOK_ACTIVE = (
    "Conflict: can't use getUpdates method while webhook is active; "
    "use deleteWebhook to delete the webhook first"
)
OTHER_POLLER = (
    "Conflict: terminated by other getUpdates request; "
    "make sure that only one bot instance is running"
)


@dataclass(eq=False)
class Poll:
    conflict: str = ""


async def get_updates(bot, params):
    poll = Poll()
    with bot.changing():
        if bot.webhook:
            raise Refusal(409, WEBHOOK_ACTIVE)
        bot.allowed_updates = params.get("allowed_updates", bot.allowed_updates)
        _confirm(bot, params.get("offset", 0))
        if bot.pending or not params.get("timeout"):
            return _batch(bot, params)
        end_poll(bot, OTHER_POLLER)
        bot.poll = poll
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(params["timeout"], 50)):
                await bot.until(lambda: bot.pending or bot.poll is not poll)
    finally:
        with bot.changing():
            # A poll that a test cut short comes back empty, whatever has arrived since.
            batch = _batch(bot, params) if bot.poll is poll else []
            if bot.poll is poll:
                bot.poll = None
    if poll.conflict:
        raise Refusal(409, poll.conflict)
    return batch


def _batch(bot, params):
    return bot.pending[: min(params.get("limit", 100), 100)]


def end_poll(bot, conflict):
    if bot.poll:
        bot.poll.conflict, bot.poll = conflict, None


def _confirm(bot, offset):
    if offset < 0:
        bot.pending = bot.pending[offset:]
    elif 0 < offset <= bot.last_update_id + 11:  # an offset far past the newest id is ignored
        bot.pending = [update for update in bot.pending if update["update_id"] >= offset]
        bot.confirmed = offset


async def post_updates(bot, session):
    """Post each update to the webhook until it is accepted. Never leaves loopback."""
    while True:
        await bot.until(lambda: bot.pending and _target(bot))
        with bot.lock:
            if not (bot.pending and (url := _target(bot))):
                continue
            update, secret = bot.pending[0], bot.webhook.get("secret_token")
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
        try:
            post = session.post(url, json=update, headers=headers, allow_redirects=False)
            async with post as response:
                accepted = 200 <= response.status < 300
                error = f"Wrong response from the webhook: {response.status} {response.reason}"
        except (aiohttp.ClientError, TimeoutError):
            accepted, error = False, "Connection refused"
        if accepted:
            with bot.changing():
                bot.pending = [other for other in bot.pending if other is not update]
                bot.confirmed = update["update_id"] + 1
        else:
            bot.webhook_error = {"last_error_date": int(time.time()), "last_error_message": error}
            await asyncio.sleep(RETRY_SECONDS)


def _target(bot):
    if not bot.webhook:
        return None
    url = urlsplit(bot.webhook["url"])
    if bot.webhook_via:
        via = urlsplit(bot.webhook_via)
        url = url._replace(scheme=via.scheme, netloc=via.netloc)
    return url.geturl() if is_loopback(url.geturl()) else None


def is_loopback(url):
    return urlsplit(url).hostname in ("127.0.0.1", "localhost")
