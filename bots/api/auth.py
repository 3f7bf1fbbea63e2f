"""Who a request is from, and what it may reach."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from django.http import HttpRequest
from ninja.errors import HttpError, Throttled
from ninja.security import HttpBearer

from access.actions import api_tokens
from access.audit import Actor
from access.models import ApiToken
from bots import watch
from bots.models import Bot
from botyard.core.concurrency import Bucket
from botyard.core.db import db
from botyard.core.errors import Refused
from botyard.core.text import clip, storable
from botyard.remote.shapes import BAD_TOKEN

T = TypeVar("T")

BURST, PER_SECOND = 120, 10


class Unknown(Refused):
    """Another tenant's row looks just like one that does not exist."""


class Call(HttpRequest):
    auth: ApiToken


class Token(HttpBearer):
    def __init__(self, right: str) -> None:
        super().__init__()
        self.right = right

    async def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        if not (found := await db(api_tokens.recognise, token)):
            return None
        if not (limit := bucket(found.pk)).take():
            raise Throttled(int(limit.delay()) + 1)
        if self.right not in found.rights:
            raise HttpError(
                403, f"This token lacks the right {self.right!r}; make one that has it."
            )
        return found


@lru_cache(maxsize=10_000)
def bucket(token_id: int) -> Bucket:
    return Bucket(BURST, PER_SECOND)


def actor_of(request: Call) -> Actor:
    return Actor(str(request.auth))


def bot_of(token: ApiToken, name: str) -> Bot:
    bare = storable(name).strip().removeprefix(f"{token.tenant.name}/")
    if bot := token.tenant.bots.select_related("policy").filter(name=bare).first():
        return bot
    raise Unknown(
        f"Tenant {token.tenant} has no bot named {clip(name, 80)!r}; `status` lists its bots."
    )


async def wait_for(request: Call, look: Callable[[], T], seconds: float, subject: str) -> T:
    """Like `watch.until`, but it also ends when the token is revoked."""

    def look_if_allowed() -> T:
        if not api_tokens.in_force(request.auth):
            raise HttpError(401, BAD_TOKEN)
        return look()

    return await watch.until(look_if_allowed, seconds, subject)
