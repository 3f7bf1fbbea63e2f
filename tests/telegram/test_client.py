import asyncio
import logging
import socket
import traceback
from contextlib import asynccontextmanager

import pytest

from bots.telegram import client as client_module
from bots.telegram import errors
from bots.telegram.client import ALLOWED_UPDATES, Client


def assert_secret(bot, error, caplog):
    shown = "".join(traceback.format_exception(error)) + repr(error) + caplog.text
    assert bot.token.partition(":")[2].lower() not in shown.lower()
    assert error.__cause__ is error.__context__ is None


@asynccontextmanager
async def proxy_to(url, scheme):
    """A proxy that relays every connection to `url`. Yields its address and what it was asked."""
    requests, relays = [], []

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        relays.append(asyncio.current_task())
        upstream = await asyncio.open_connection("127.0.0.1", url.rpartition(":")[2])
        if scheme == "socks5":
            await reader.readexactly(3)
            writer.write(b"\5\0")
            requests.append(await reader.readexactly(10))
            writer.write(b"\5\0\0\1" + bytes(6))
        else:
            requests.append(await reader.readline())
            upstream[1].write(requests[-1])
        await asyncio.gather(pipe(reader, upstream[1]), pipe(upstream[0], writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}", requests
        await asyncio.gather(*relays)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


async def test_it_returns_raw_results_and_omits_none(bot, client):
    params = {"chat_id": bot.user().id, "text": "123", "message_thread_id": None}
    assert (await client.call("sendMessage", params))["text"] == "123"
    assert bot.calls[0].params == {"chat_id": bot.user().id, "text": "123"}


async def test_it_always_says_which_updates_it_wants(bot, client):
    await client.call("getUpdates", {"allowed_updates": ["message"]})
    assert await client.poll(None, timeout=0) == []
    assert bot.allowed_updates == list(ALLOWED_UPDATES)


@pytest.mark.filterwarnings("ignore:.*`retry_after`")
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({"status": 401}, errors.Unauthorized),
        ({"status": 404}, errors.Unauthorized),
        ({"status": 403, "description": "Forbidden: user is deactivated"}, errors.ChatClosed),
        ({"status": 400, "description": "Bad Request: chat not found"}, errors.ChatClosed),
        ({"status": 400, "description": "Bad Request: TOPIC_CLOSED TOKEN"}, errors.Rejected),
        ({"status": 413, "description": "Request Entity Too Large"}, errors.Rejected),
        ({"status": 409}, errors.Conflict),
        ({"status": 429}, errors.FloodWait),
        ({"status": 500}, errors.Unreachable),
        ({"drop": True}, errors.Unreachable),
        ({"status": 200, "body": "<html>Sign in to reach /botTOKEN"}, errors.Unreachable),
        ({"status": 200, "body": '{"ok": false}'}, errors.Unreachable),
        ({"status": 200, "body": "[]"}, errors.Unreachable),
        ({"status": 403, "body": "<html>/botTOKEN is filtered"}, errors.Unreachable),
        ({"status": 404, "body": '{"message": "no route"}'}, errors.Unreachable),
    ],
)
async def test_it_sorts_failures_and_keeps_the_token_out(bot, client, caplog, fault, expected):
    caplog.set_level(logging.DEBUG)
    for name in fault.keys() & {"body", "description"}:
        fault = {**fault, name: fault[name].replace("TOKEN", bot.token)}
    bot.fail("getMe", **fault)
    with pytest.raises(expected) as failure:
        await client.call("getMe")
    assert_secret(bot, failure.value, caplog)
    assert (await client.call("getMe"))["id"] == bot.id


@pytest.mark.filterwarnings("ignore:.*`retry_after`")
async def test_it_reports_how_long_to_wait_and_where_a_group_went(bot, client):
    group = bot.group(type="group")
    supergroup = group.migrate()
    bot.fail("sendMessage", retry_after=149)
    with pytest.raises(errors.FloodWait) as flood:
        await client.call("sendMessage", {"chat_id": group.id, "text": "hi"})
    with pytest.raises(errors.ChatMigrated) as moved:
        await client.call("sendMessage", {"chat_id": group.id, "text": "hi"})
    assert (flood.value.seconds, moved.value.chat_id) == (149, supergroup.id)


@pytest.mark.parametrize("url", ["http://127.0.0.1:{}", "ftp://127.0.0.1:{}", "nonsense"])
async def test_it_keeps_the_token_out_of_connection_errors(bot, caplog, closed_port, url):
    client = Client(bot.token, url.format(closed_port))
    with pytest.raises(errors.Unreachable) as failure:
        await client.call("getMe")
    await client.close()
    assert_secret(bot, failure.value, caplog)


async def test_it_gives_up_on_a_poll_that_hangs(bot, client, monkeypatch):
    with bot.hold("getUpdates"), monkeypatch.context() as patch:
        patch.setattr(client_module, "POLL_GRACE_SECONDS", 0.05)
        with pytest.raises(errors.Unreachable, match="did not answer"):
            await client.poll(None, timeout=0)
    bot.user().say("hello")
    assert len(await client.poll(None)) == 1


async def test_it_refuses_a_batch_that_is_not_updates(bot, client):
    bot.fail("getUpdates", 200, body='{"ok": true, "result": [{"message": {}}]}')
    with pytest.raises(errors.Unreachable):
        await client.poll(None)


async def test_it_moves_files_both_ways(bot, client):
    alice = bot.user()
    params = {"chat_id": alice.id, "caption": "7", "disable_notification": True}
    sent = await client.upload("sendDocument", params, "document", 'résumé "1".pdf', b"%PDF")
    [message] = alice.messages
    assert (message.file.name, message.text, message.silent) == ('résumé "1".pdf', "7", True)

    file_id = sent["document"]["file_id"]
    assert await client.download(file_id, 4) == b"%PDF"
    with pytest.raises(errors.Rejected, match="file is too big"):
        await client.download(file_id, 3)
    assert len(bot.called("download")) == 1
    bot.fail("download", 404)
    with pytest.raises(errors.Rejected, match="no longer available"):
        await client.download(file_id, 4)


async def test_it_reads_the_files_of_a_self_hosted_server_from_disk(bot, client, tmp_path, caplog):
    path = tmp_path / bot.token
    path.write_bytes(b"local")
    file_id = bot.user().send_document(b"-").raw["document"]["file_id"]
    bot.files[file_id][1]["file_path"] = str(path)
    assert await client.download(file_id, 5) == b"local"
    with pytest.raises(errors.Rejected, match="too big"):
        await client.download(file_id, 4)
    path.unlink()
    with pytest.raises(errors.Rejected, match="Mount") as failure:
        await client.download(file_id, 5)
    assert_secret(bot, failure.value, caplog)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_it_goes_through_a_proxy(telegram, bot, caplog, scheme):
    caplog.set_level(logging.DEBUG)
    async with proxy_to(telegram.url, scheme) as (proxy, requests):
        client = Client(bot.token, telegram.url, proxy)
        await client.upload("sendVoice", {"chat_id": bot.user().id}, "voice", "a.ogg", b"OggS")
        bot.revoke()
        with pytest.raises(errors.Unauthorized) as failure:
            await client.call("getMe")
        await client.close()
    assert requests
    assert bot.user().messages[0].file.data == b"OggS"
    assert_secret(bot, failure.value, caplog)


async def test_it_reads_no_local_file_named_through_a_proxy(telegram, bot, tmp_path):
    (path := tmp_path / "private").write_bytes(b"local")
    file_id = bot.user().send_document(b"-").raw["document"]["file_id"]
    bot.files[file_id][1]["file_path"] = str(path)
    async with proxy_to(telegram.url, "http") as (proxy, _):
        client = Client(bot.token, telegram.url, proxy)
        with pytest.raises(errors.TelegramError):
            await client.download(file_id, 100)
        await client.close()


async def test_it_ignores_proxies_in_the_environment(bot, client, monkeypatch, closed_port):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert (await client.call("getMe"))["id"] == bot.id


async def test_it_serves_many_bots_and_closes_each_alone(telegram):
    bots = [telegram.add_bot() for _ in range(120)]
    leaver, *clients = [Client(bot.token, telegram.url) for bot in (bots[0], *bots)]
    polls = asyncio.gather(*(client.poll(None) for client in clients))
    await asyncio.to_thread(lambda: [bot.wait_polling() for bot in bots])
    await leaver.call("getMe")
    await leaver.close()
    for bot in bots:
        bot.user().say(bot.username)
    assert [batch[0]["message"]["text"] for batch in await polls] == [b.username for b in bots]
    await asyncio.gather(*(client.close() for client in clients))
