"""Receiving by webhook, and reaching Telegram through a proxy."""

import http.client
import json
from urllib.parse import urlsplit

import pytest
from django.db import transaction

from access.audit import COMMAND_LINE
from access.models import AuditEntry
from bots.actions import bots, tokens
from bots.models import Bot
from botyard.bodies import MAX_JSON
from tests.doubles.script import script
from tests.harness import wait_until
from tests.harness.services import free_port
from tests.telegram.test_client import proxy_to

SECRET = "X-Telegram-Bot-Api-Secret-Token"


def post(node, door, body, headers):
    connection = http.client.HTTPConnection(urlsplit(node.url).netloc, timeout=30)
    try:
        connection.request("POST", f"/telegram/{door.telegram.id}", body, headers)
        return connection.getresponse().status
    finally:
        connection.close()


def problem(door):
    door.bot.refresh_from_db()
    return door.bot.problem


def test_it_switches_between_polling_and_a_webhook_with_nothing_lost(new_yard):
    yard = new_yard(PUBLIC_URL="https://bots.example")
    door, other = yard.add_bot(), yard.add_bot()
    node = yard.start()
    door.ask("polled " + script({"text": "By polling."}), "By polling.")

    # Telegram's posts go nowhere at first.
    door.telegram.webhook_via = f"http://127.0.0.1:{free_port()}"
    door.telegram.on_call("setWebhook", lambda call: door.owner.say("between"), times=1)
    yard.run("bot", "receive", door.bot.name, "webhook")
    wait_until(lambda: "cannot deliver" in problem(door), "the failure to show")
    assert door.telegram.webhook["url"] == f"https://bots.example/telegram/{door.telegram.id}"
    door.telegram.webhook_via = node.url
    door.ask("posted " + script({"text": "By webhook."}), "By webhook.")

    signed = {SECRET: door.telegram.webhook["secret_token"]}
    repeat = json.dumps(door.bot.inbox.latest("pk").payload)
    assert post(node, door, repeat, signed) == 200
    assert post(node, door, repeat, {}) == 403
    assert post(node, door, repeat, {SECRET: "wrong é"}) == 403
    assert post(node, other, repeat, signed) == 403
    assert post(node, door, "[]", signed) == 400
    assert post(node, door, None, signed | {"Content-Length": MAX_JSON + 1}) == 413
    unending = b"%x\r\n" % (MAX_JSON + 1) + bytes(MAX_JSON + 1)
    assert post(node, door, unending, signed | {"Transfer-Encoding": "chunked"}) == 413

    door.telegram.webhook_via = f"http://127.0.0.1:{free_port()}"
    door.owner.say("undelivered " + script({"text": "By polling again."}))
    yard.run("bot", "receive", door.bot.name, "polling")
    door.owner.wait_for("By polling again.")
    assert post(node, door, repeat, signed) == 503
    wait_until(lambda: not problem(door), "the problem to clear")
    prompts = " ".join(door.turns.values_list("prompt", flat=True))
    assert [prompts.count(word) for word in ("polled", "between", "posted", "undel")] == [1] * 4
    assert not any(call.status == 409 for call in door.telegram.calls)
    assert signed[SECRET] not in node.output


def hooked_door(yard):
    """Paused from the start, so that no node polls it and takes its webhook down for that."""
    with transaction.atomic():
        door = yard.add_bot()
        door.configure(mode="paused", webhook=True, hooked=True)
    return door


@pytest.mark.parametrize("host", ["bots.example", "another.example"])
def test_it_takes_its_own_webhook_down_with_a_removed_bot(yard, settings, host):
    door, settings.PUBLIC_URL = hooked_door(yard), "https://bots.example"
    url = f"https://{host}/telegram/{door.telegram.id}"
    tokens.ask(door.telegram.token, "setWebhook", {"url": url})
    bots.remove_bot(COMMAND_LINE, door.bot)
    left = tokens.ask(door.telegram.token, "getWebhookInfo", {})["url"]
    assert left == ("" if host == "bots.example" else url)


def test_it_removes_a_bot_whose_webhook_cannot_be_reached_and_says_so(yard):
    door = hooked_door(yard)
    door.telegram.fail("getWebhookInfo", 502)
    bots.remove_bot(COMMAND_LINE, door.bot)
    assert not Bot.objects.exists()
    left = AuditEntry.objects.get(action="bot.webhook_left", subject=door.bot.name)
    assert "deleteWebhook" in left.detail and door.telegram.token not in left.detail


def test_it_refuses_a_webhook_without_an_address_and_a_malformed_proxy(yard, door):
    result = yard.run("bot", "receive", door.bot.name, "webhook", check=False)
    assert "BOTYARD_PUBLIC_URL" in result.stderr
    result = yard.run("status", check=False, TELEGRAM_PROXY="socks4://user:hunter2@host")
    assert "BOTYARD_TELEGRAM_PROXY must look like" in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_it_runs_through_a_proxy(new_yard, doubles, scheme):
    proxy = proxy_to(doubles.telegram.url, scheme)
    address, requests = doubles.run(proxy.__aenter__())
    yard = new_yard(TELEGRAM_PROXY=address)
    door = yard.add_bot()
    node = yard.start("--no-web", wait=False)
    door.ask("/start", "Claude Agent")
    assert node.stop() == 0
    doubles.run(proxy.__aexit__(None, None, None))
    assert requests
