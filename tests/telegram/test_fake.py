"""The fake is as strict as the tests that rely on it assume."""

import asyncio
import struct

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bots.telegram.client import Client
from bots.telegram.errors import Conflict, Rejected, Unauthorized, Unreachable
from tests.doubles.telegram import schema


def entity(kind, offset=0, length=1, **extra):
    return {"type": kind, "offset": offset, "length": length, **extra}


def keyboard(**button):
    return {"inline_keyboard": [[{"text": "Allow", **button}]]}


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


def texts(updates):
    return [update["message"]["text"] for update in updates]


async def test_it_repeats_updates_until_a_later_offset_confirms_them(bot, client):
    bot.user().say("one")
    bot.user().say("two")
    first, _ = await client.poll(None)
    assert texts(await client.poll(None)) == ["one", "two"]
    assert texts(await client.poll(500)) == ["one", "two"]
    assert texts(await client.poll(first["update_id"] + 1)) == ["two"]
    assert bot.confirmed == first["update_id"] + 1


async def test_it_gives_the_conflict_to_the_poll_that_was_waiting(bot, client):
    older = asyncio.create_task(client.poll(None))
    await asyncio.to_thread(bot.wait_polling)
    newer = asyncio.create_task(client.poll(None))
    with pytest.raises(Conflict) as conflict:
        await older
    bot.user().say("hello")
    assert texts(await newer) == ["hello"]
    assert not conflict.value.webhook


async def test_it_remembers_which_updates_a_bot_excluded(bot, client):
    await client.call("getUpdates", {"allowed_updates": ["callback_query"]})
    bot.user().say("lost")
    assert await client.poll(None, timeout=0) == []


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"text": "x" * 4097}, "too long"),
        ({"text": " \n\u200b"}, "non-empty"),
        ({"text": "\ud83d"}, "UTF-8"),
        ({"text": "😀", "entities": [entity("bold")]}, "middle of a UTF-16 symbol"),
        ({"entities": [entity("bold", 0, 9)]}, "ends after the text"),
        ({"entities": [entity("bold")] * 101}, "first 100"),
        ({"entities": [entity("bold", 0, 2), entity("code")]}, "can't contain"),
        ({"entities": [entity("bold", 0, 2), entity("italic", 1, 2)]}, "overlaps"),
        ({"entities": [entity("text_link", url="/srv/app.py")]}, "host is empty"),
        ({"entities": [entity("text_link", url="http://localhost/")]}, "wrong HTTP URL"),
        ({"reply_markup": keyboard(callback_data="é" * 33)}, "BUTTON_DATA_INVALID"),
        ({"reply_markup": keyboard()}, "exactly one action"),
    ],
)
async def test_it_refuses_malformed_messages(bot, client, params, reason):
    alice = bot.user()
    with pytest.raises(Rejected) as refusal:
        await client.call("sendMessage", {"chat_id": alice.id, "text": "abc", **params})
    assert refusal.value.says(reason)
    assert len(bot.violations) == 1
    assert alice.messages == []


async def test_it_refuses_other_malformed_calls(bot, client):
    group = bot.group()
    where = {"chat_id": group.id, "message_id": group.say("hi").id}
    calls = {
        "sendMessageDraft": {"chat_id": group.id, "draft_id": 1, "text": "x"},
        "setMessageReaction": {**where, "reaction": [{"type": "emoji", "emoji": "✅"}]},
        "setMyCommands": {"commands": [{"command": "my-skill", "description": "x"}]},
        "editMessageText": {**where, "text": "not ours"},
        "setWebhook": {"url": "http://bots.example/hook"},
        "sendTelegram": {},
    }
    for method, params in calls.items():
        with pytest.raises(Rejected):
            await client.call(method, params)
    assert [call.method for call in bot.violations] == list(calls)


@pytest.mark.skipif(not schema.SPEC.exists(), reason="needs ../shared/data/bot-api.json")
async def test_it_checks_calls_against_the_published_description(bot, client):
    draft = {"chat_id": bot.user().id, "draft_id": 1}
    assert await client.call("sendMessageDraft", {**draft, "can_stop": True})
    for wrong in ({"colour": "red"}, {"draft_id": "1"}, {"entities": [{"type": "bold"}]}):
        with pytest.raises(Rejected, match=r"(?i)sendMessageDraft\."):
            await client.call("sendMessageDraft", draft | wrong)


@pytest.mark.parametrize("data", [png(10, 10) + bytes(10 << 20), png(2100, 100), b"text"], ids=len)
async def test_it_takes_as_a_document_what_it_refuses_as_a_photo(bot, client, data):
    alice = bot.user()
    with pytest.raises(Rejected):
        await client.upload("sendPhoto", {"chat_id": alice.id}, "photo", "a.png", data)
    await client.upload("sendDocument", {"chat_id": alice.id}, "document", "a.png", data)
    assert [message.file.kind for message in alice.messages] == ["document"]


async def test_it_shows_edits_and_returns_each_match_once(bot, client):
    alice = bot.user()
    sent = await client.call("sendMessage", {"chat_id": alice.id, "text": "Working"})
    edit = {"chat_id": alice.id, "message_id": sent["message_id"], "text": "Working. Done"}
    message = alice.wait_for("Working")
    await client.call("editMessageText", edit)
    with pytest.raises(Rejected, match="not modified"):
        await client.call("editMessageText", edit)
    with pytest.raises(AssertionError, match=r"bot: 'Working\. Done'"):
        alice.wait_for("Working", timeout=0)
    assert alice.wait_for("Done") is message
    assert (message.edits, bot.violations) == (["Working"], [])


async def test_it_keeps_topics_apart_and_relays_presses(bot, client):
    group = bot.group()
    topic, other = group.topic(42), group.topic(43)
    params = {"chat_id": group.id, "text": "May I?", "reply_markup": keyboard(callback_data="y")}
    with pytest.raises(Rejected, match="thread not found"):
        await client.call("sendMessage", {**params, "message_thread_id": 7})
    await client.call("sendMessage", {**params, "message_thread_id": 42})
    press = topic.member(bot.user(id=5)).press("Allow")
    [update] = await client.poll(None)
    query = update["callback_query"]
    await client.call("answerCallbackQuery", {"callback_query_id": query["id"], "text": "Allowed"})
    assert (query["from"]["id"], query["data"], press.wait_answer()) == (5, "y", "Allowed")
    assert (topic.texts, other.texts) == (["May I?"], [])


async def test_it_parks_calls_and_loses_replies_on_request(bot, client):
    alice = bot.user()
    with bot.hold("sendMessage") as hold:
        bot.fail("sendMessage", drop=True, delivered=True)
        call = asyncio.create_task(client.call("sendMessage", {"chat_id": alice.id, "text": "hi"}))
        await asyncio.to_thread(hold.wait)
        assert alice.texts == []
    with pytest.raises(Unreachable):
        await call
    assert alice.texts == ["hi"]


async def test_it_posts_to_a_webhook_until_the_update_is_accepted(bot, client):
    secrets = []

    async def receive(request):
        secrets.append(request.headers["X-Telegram-Bot-Api-Secret-Token"])
        return web.Response(status=500 if len(secrets) == 1 else 200)

    app = web.Application()
    app.router.add_post("/hook", receive)
    async with TestServer(app) as server:
        bot.webhook_via = str(server.make_url(""))
        await client.call("setWebhook", {"url": "https://bots.example/hook", "secret_token": "s"})
        bot.user().say("hello")
        await asyncio.to_thread(bot.wait_confirmed)
    assert secrets == ["s", "s"]
    with pytest.raises(Conflict) as conflict:
        await client.poll(None)
    assert conflict.value.webhook


async def test_it_hands_over_and_replaces_the_token_of_a_managed_bot(telegram, bot, client):
    child = bot.create_managed(bot.user())
    old = Client(await client.call("getManagedBotToken", {"user_id": child.id}), telegram.url)
    assert (await old.call("getMe"))["id"] == child.id
    assert await client.call("replaceManagedBotToken", {"user_id": child.id}) == child.token
    with pytest.raises(Unauthorized):
        await old.call("getMe")
    await old.close()


def test_it_reads_form_bodies(telegram, bot):
    alice = bot.user()
    form = {
        "chat_id": alice.id,
        "text": "42",
        "entities": '[{"type":"bold","offset":0,"length":2}]',
    }
    httpx.post(f"{telegram.url}/bot{bot.token}/sendMessage", data=form, trust_env=False)
    assert alice.wait_for("42", timeout=0).styled("bold") == ["42"]
