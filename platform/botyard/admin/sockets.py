"""The socket of a live page.

It says only that something changed, and the page then fetches itself through its ordinary view.
The one exception is the text that an agent is still writing, which is in no table yet.
"""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_out
from django.contrib.sessions.backends.db import SessionStore
from django.dispatch import receiver
from django.http import HttpRequest
from django.http.cookie import parse_cookie
from django.urls import path

from access import roles
from access.audit import Actor
from access.signals import membership_narrowed
from botyard.core import onlookers
from botyard.core.concurrency import Tasks, supervise
from botyard.core.db import db
from botyard.core.doorbell import doorbell
from sessions.actions import console
from sessions.models import Session


def _of_user(user_id: int) -> str:
    return f"user.{user_id}"


def _signed_in(session_key: str | None) -> User | None:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None


def _news_for(user: User, session_id: int | None) -> list[str]:
    """The groups that this user may follow: one session's, or else their tenants'."""
    if session_id is not None:
        session = Session.objects.filter(pk=session_id).first()
        if not (session and roles.may_read_transcripts(user, session.tenant_id)):
            return []
        console.note_reading(Actor.of_user(user), session)
        return [onlookers.of_session(session.pk)]
    if roles.is_operator(user):
        return [onlookers.EVERY_TENANT]
    return [onlookers.of_tenant(pk) for pk in roles.tenants_of(user).values_list("pk", flat=True)]


class PageSocket(AsyncJsonWebsocketConsumer):
    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self._headers = {name.decode(): text.decode("latin-1") for name, text in scope["headers"]}
        self._tasks, self._joined, self._ended = Tasks(), list[str](), False

        async def send_if_open(message: dict[str, Any]) -> None:
            # A page can go at any moment, and its disconnect is then still on its way to us.
            with suppress(OSError):
                await send(message)

        try:
            await super().__call__(scope, receive, send_if_open)
        finally:
            await self._tasks.close()

    async def connect(self) -> None:
        if not (self._from_this_site() and (groups := await db(self._permitted))):
            await self.close()
            return
        self._joined = groups
        self.groups = groups  # Channels leaves these on disconnecting.
        for group in groups:
            await self.channel_layer.group_add(group, self.channel_name)
        onlookers.look_at(groups)
        await self.accept()
        self._tasks.spawn(supervise(self._renew))

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """A page has nothing to say: whatever it changes, it posts."""

    async def changed(self, event: dict[str, Any]) -> None:
        if not self._ended:
            await self.send_json(event)

    preview = changed

    async def leave(self, event: dict[str, Any]) -> None:
        """A page that is still entitled to a socket opens another."""
        if not self._ended:
            self._ended = True
            await self.close()

    async def _renew(self) -> None:
        """Also catches what sent no hint, such as a new password or a change by a command."""
        await asyncio.sleep(onlookers.RENEW_SECONDS)
        if await db(self._permitted) == self._joined:
            onlookers.look_at(self._joined)
        else:
            await self.leave({})

    def _from_this_site(self) -> bool:
        """Cookies ignore ports, so the whole origin must match and not only its host."""
        origin = self._headers.get("origin", "")
        host, public = self._headers.get("host"), urlsplit(settings.SITE_URL)
        if origin == f"{public.scheme}://{public.netloc}":
            return True
        return origin == f"http://{host}" and public.scheme == "http"

    def _permitted(self) -> list[str]:
        cookies = parse_cookie(self._headers.get("cookie", ""))
        if not (user := _signed_in(cookies.get(settings.SESSION_COOKIE_NAME))):
            return []
        groups = _news_for(user, self.scope["url_route"]["kwargs"].get("session_id"))
        return groups and [_of_user(user.pk), *groups]


@receiver(membership_narrowed)
def close_for_member(user_id: int, **kwargs: Any) -> None:
    doorbell.broadcast(_of_user(user_id), {"type": "leave"})


@receiver(user_logged_out)
def close_on_sign_out(user: User | None, **kwargs: Any) -> None:
    if user:
        close_for_member(user.pk)


routes = [
    path("admin/live/", PageSocket.as_asgi()),
    path("admin/live/<int:session_id>/", PageSocket.as_asgi()),
]
