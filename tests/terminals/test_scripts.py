"""`notify`, `ask`, `inbox` and the HTTP API, against a real node."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import psutil
import pytest

from access.actions import api_tokens
from access.audit import COMMAND_LINE
from access.models import ApiToken
from tests.doubles.script import script
from tests.harness import wait_until
from tests.terminals.clients import api, token_for


@pytest.mark.parametrize("where", ["local", "remote"])
def test_it_notifies_asks_and_reads_the_inbox(yard, door, tmp_path, where):
    name, given = door.bot.name, {}
    if where == "remote":
        token = yard.run("token", "create", "--tenant", door.bot.tenant).stdout.splitlines()[-1]
        assert token.startswith("yard_") and token not in str(
            ApiToken.objects.values().get(tenant=door.bot.tenant)
        )
        given = {"URL": yard.node.url, "API_TOKEN": token, "HOME": tmp_path / "unused"}
    (log := tmp_path / "build.log").write_text("ok")
    yard.run("notify", name, "*built* <b>", "--file", log, **given)
    assert door.owner.wait_for(lambda m: m.file).file.data == b"ok"
    assert yard.run("ask", name, script({"text": "42"}), **given).stdout == "42\n"
    assert door.owner.texts[0] == "*built* <b>" and len(door.owner.messages) == 2
    assert door.guest.messages == []

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(yard.run, "inbox", "--wait", "--peek", "--timeout", 50, **given)
        door.guest.say("/harness ship it")
        assert "Guest: ship it" in waiting.result().stdout
    note = json.loads(yard.run("inbox", "--json", **given).stdout)
    assert (note["text"], note["owner"]) == ("ship it", False)
    assert not door.bot.notes.exists() and not (tmp_path / "unused").exists()


def test_it_queues_a_notification_but_refuses_to_ask_when_no_node_runs(new_yard):
    yard = new_yard()
    door = yard.add_bot()
    assert "No node is running" in yard.run("notify", door.bot.name, "later").stdout
    assert door.bot.outbox.filter(params__text="later", state="pending").exists()
    asked = yard.run("ask", door.bot.name, "anyone?", check=False)
    assert asked.returncode == 1 and "botyard runbot" in asked.stderr
    assert not door.turns.exists()


def test_it_checks_the_token_the_right_and_the_tenant_of_every_endpoint(yard, door):
    rival = yard.add_bot()
    document = api(yard, "none").get("/openapi.json").json()
    body = {
        "text": "x",
        "chat_id": 1001,
        "message_id": 1,
        "emoji": "👍",
        "workspace": "x",
        "ids": [],
    }
    powerless = token_for(door)
    door.bot.tenant.api_tokens.update(rights=[])
    clients = {
        401: api(yard, "yard_wrong"),
        403: api(yard, powerless),
        404: api(yard, token_for(rival)),
    }
    for path, methods in document["paths"].items():
        url = path.removeprefix("/api").format(bot=door.bot.name, turn=1)
        sent = {"data": body, "files": {"file": b"x"}} if url.endswith("file") else {"json": body}
        for method in methods:
            for status, client in clients.items():
                if status != 404 or "{bot}" in path:
                    response = client.request(method, url, params={"file_id": "x"}, **sent)
                    assert response.status_code == status, (path, response.text)
    assert door.owner.messages == []


def test_it_reports_and_moves_claims_and_refuses_bad_input(yard, door):
    client, bot = api(yard, token_for(door)), f"/bots/{door.bot.name}"
    asked = client.post(f"{bot}/ask", json={"text": script({"text": "Hi."}), "wait": 50}).json()
    assert (asked["state"], asked["answer"]) == ("done", "Hi.")
    assert api(yard, token_for(yard.add_bot())).get(f"/turns/{asked['turn']}").status_code == 409
    assert wait_until(lambda: client.get("/usage").json()["rows"])[0]["bot"] == door.bot.name
    assert client.delete(f"{bot}/claim").json()["claim"] is None
    assert "connect it" in client.post(f"{bot}/ask", json={"text": "x"}).json()["detail"]
    client.put(f"{bot}/claim", json={"workspace": door.bot.name})
    assert [each["claim"] for each in client.get("/status").json()] == [door.bot.name]

    assert client.post(f"{bot}/notify", json={"text": 5}).status_code == 422
    assert client.post(f"{bot}/notify", content=b"{").status_code == 400
    for too_much in (bytes(2_000_001), iter([bytes(1_200_000)] * 2)):
        assert "over 2,000,000" in client.post(f"{bot}/notify", content=too_much).json()["detail"]
    escaped = json.dumps({"text": "😀" * 100_000}).encode()
    assert client.post(f"{bot}/notify", content=iter([escaped])).json()["owners"] == 1
    upload = client.build_request("POST", f"{bot}/notify/file", files={"file": bytes(3_000_000)})
    headers = {"Content-Type": upload.headers["Content-Type"]}
    assert client.post(upload.url, content=iter(upload.stream), headers=headers).status_code == 411
    assert client.send(upload).is_success
    assert client.get("/usage", params={"month": "soon"}).status_code == 409
    assert client.get(f"/turns/{10**30}").status_code == 409
    limited = wait_until(lambda: [r for _ in range(50) if (r := client.get("/inbox")).is_error])
    assert limited[0].status_code == 429 and limited[0].headers["Retry-After"]

    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(links) == 4 and all(link.startswith("/static/") for link in links)
    assert all(client.get(yard.node.url + link).is_success for link in links)


def test_it_names_exactly_the_messages_that_a_reply_or_an_edit_became(yard, door):
    client, page = api(yard, token_for(door)), "word " * 700 + "\n\n"

    def send(action, **body):
        url = f"/bots/{door.bot.name}/{action}"
        return client.post(url, json={"chat_id": door.owner.id, **body}).json()["message_ids"]

    ids = send("reply", text=page * 13)
    assert len(ids) > 10 and ids == [message.id for message in door.owner.messages]
    assert send("edit", message_id=ids[1], text="Short.") == [ids[1]]
    grown = send("edit", message_id=ids[0], text=page * 2)
    assert grown == [ids[0], door.owner.messages[-1].id]
    assert send("edit", message_id=grown[1], text="The rest.") == [grown[1]]


def test_it_holds_no_thread_for_a_waiting_request_and_ends_it_on_revocation(yard, door):
    token, node = token_for(door), psutil.Process(yard.node.process.pid)
    client = api(yard, token)
    client.get("/status")
    threads, waiting = node.num_threads(), []
    for _ in range(40):
        waiting.append(connection := HTTPConnection(yard.node.url.removeprefix("http://")))
        connection.request("GET", "/api/inbox?wait=50", headers=dict(client.headers))
    assert client.get("/inbox", params={"wait": 0.5}).json() == []
    assert node.num_threads() < threads + 20
    api_tokens.revoke(COMMAND_LINE, ApiToken.objects.get(tenant=door.bot.tenant))
    assert {connection.getresponse().status for connection in waiting} == {401}
