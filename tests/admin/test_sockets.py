"""The live pages' sockets."""

import asyncio
import json
import re
import urllib.request

import pytest
from channels.layers import get_channel_layer
from django.contrib.auth.models import User
from uvicorn.protocols.utils import ClientDisconnected
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from access.actions import members
from access.audit import COMMAND_LINE
from access.models import Member
from botyard.admin.sockets import PageSocket
from sessions.actions.sessions import open_session
from tests.doubles.script import script

WAIT = 30


@pytest.fixture
def member(door):
    user = User.objects.create_user(f"member-of-{door.bot}")
    return Member.objects.create(user=user, tenant=door.bot.tenant, reads_transcripts=True)


@pytest.fixture
def cookie(member, as_user):
    return f"botyard_session={as_user(member.user).cookies['botyard_session'].value}"


@pytest.fixture
def dial(yard, cookie):
    def open_socket(path="", origin=yard.node.url, cookie=cookie):
        url = f"{yard.node.url.replace('http', 'ws')}/admin/live/{path}"
        return connect(url, origin=origin, additional_headers={"Cookie": cookie}, proxy=None)

    return open_socket


def refused(dial, **options):
    try:
        with dial(**options):
            return False
    except InvalidStatus as refusal:
        return refusal.response.status_code == 403


def wait_closed(socket):
    with pytest.raises(ConnectionClosed):
        while True:
            socket.recv(WAIT)


def test_it_refuses_other_origins_strangers_and_other_tenants(yard, door, member, dial):
    mine, theirs = open_session(door.workspace), open_session(yard.add_bot().workspace)
    with dial(f"{mine.pk}/") as socket:
        assert socket.response.status_code == 101
    for wrong in (
        {"origin": "http://127.0.0.1:1"},
        {"origin": None},
        {"cookie": "botyard_session=made-up"},
        {"path": f"{theirs.pk}/"},
    ):
        assert refused(dial, **wrong)
    Member.objects.filter(pk=member.pk).update(reads_transcripts=False)
    assert refused(dial, path=f"{mine.pk}/")


def test_it_tells_only_of_the_members_tenant_until_they_are_removed(yard, door, member, dial):
    other = yard.add_bot()
    with dial() as socket:
        other.owner.say("/sleep")
        other.owner.wait_for(lambda message: message.text)
        with pytest.raises(TimeoutError):
            socket.recv(0.2)
        door.owner.say(script({"text": "Hello."}))
        assert json.loads(socket.recv(WAIT)) == {"type": "changed"}
        members.remove_member(COMMAND_LINE, member)
        wait_closed(socket)


def test_it_closes_on_signing_out(yard, cookie, dial):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Cookie", f"{cookie}; csrftoken={'a' * 32}")]
    home = opener.open(f"{yard.node.url}/admin/").read().decode()
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', home)[1]
    with dial() as socket:
        opener.open(f"{yard.node.url}/admin/logout/", f"csrfmiddlewaretoken={token}".encode())
        wait_closed(socket)


class OpenToAll(PageSocket):
    def _permitted(self):
        return ["news"]


@pytest.mark.parametrize("kind", ["changed", "leave"])
async def test_it_outlasts_news_for_a_page_that_has_just_gone(kind, django_db_blocker):
    """The server already refuses to send, and has not yet reported the disconnect."""
    incoming, refused = asyncio.Queue(), []

    async def send(message):
        if message["type"] == "websocket.accept":
            await get_channel_layer().group_send("news", {"type": kind})
            return
        refused.append(message["type"])
        incoming.put_nowait({"type": "websocket.disconnect", "code": 1001})
        raise ClientDisconnected

    incoming.put_nowait({"type": "websocket.connect"})
    scope = {"type": "websocket", "headers": [(b"origin", b"http://here"), (b"host", b"here")]}
    with django_db_blocker.unblock():
        await asyncio.wait_for(OpenToAll.as_asgi()(scope, incoming.get, send), WAIT)
    assert refused == ["websocket.send" if kind == "changed" else "websocket.close"]
    assert "news" not in get_channel_layer().groups
