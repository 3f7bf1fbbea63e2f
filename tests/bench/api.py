"""Every endpoint, MCP tool and remaining command, at a usual size and at ten times that."""

import hmac
import json
import os
import re
import time
from statistics import median

import httpx
from django.db import connection, transaction

from access.audit import COMMAND_LINE
from bots import webhook
from bots.actions import claims
from bots.email.actions import save_mailer
from bots.hooks.actions import save_hook
from bots.models import Bot, Hook, Incoming, Mailer, Outgoing
from sessions.ledger import tallies
from sessions.models import Usage
from tests.automation import bridges
from tests.bench import fleet, rig, wide
from tests.doubles import mail
from tests.doubles.script import script
from tests.harness import GUEST, OWNER, Yard, wait_until
from tests.terminals.clients import api, terminals, token_for

SIZES = {
    "usual": wide.SIZES["usual"] | {"bots": 50, "outbox": 10_000, "usage": 10_000, "unread": 50},
    "large": wide.SIZES["large"]
    | {"bots": 500, "outbox": 100_000, "usage": 100_000, "unread": 500},
}
METRICS_TOKEN = "dummy-metrics-token"


def copy_last(rows, count):
    table = rows.model._meta.db_table
    columns = ", ".join(f'"{field.column}"' for field in rows.model._meta.local_fields[1:])
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %s)
            INSERT INTO {table} ({columns}) SELECT {columns} FROM n, {table} WHERE id = %s
            """,
            [count, wait_until(rows.last).pk],
        )


def write_files(root, count):
    for number in range(count):
        (folder := root / str(number // 1000)).mkdir(exist_ok=True)
        (folder / str(number)).write_text(f"{number} {wide.PARAGRAPH}" * 20)


class Tour:
    """`door` has the large tables. A long text goes to a spare bot, whose chat is not paced."""

    def __init__(self, yard, size):
        self.yard, self.size, self.times = yard, size, {}
        self.door, *self.spare = fleet.add_bots(yard, size["bots"])
        self.token = token_for(self.door)
        # Scripts and terminals may send half of what an agent or an email may.
        self.text = wide.PARAGRAPH * (size["answer"] // 2 // len(wide.PARAGRAPH))
        self.upload = yard.folder / "upload.bin"
        self.upload.write_bytes(os.urandom(size["upload"] * rig.MIB))
        yard.start()
        fleet.wait_settled(yard.doors)
        rig.time_answer(self.door.owner)
        self.door.ask("/harness A note.", "")
        wide.seed(self.door, size)
        copy_last(self.door.bot.outbox.filter(state=Outgoing.State.SENT), size["outbox"])
        copy_last(self.door.bot.notes.all(), size["unread"])
        copy_last(Usage.objects.all(), size["usage"])
        with transaction.atomic():
            tallies.recount(self.door.bot.tenant)

    def time(self, label, work, *args, runs=1, **kwargs):
        spans = []
        for _ in range(runs):
            began = time.monotonic()
            result = work(*args, **kwargs)
            spans.append((time.monotonic() - began) * 1000)
        self.times[label] = median(spans)
        return result

    def request(self, client, call, note="", *, door=None, runs=3, ids=None, **options):
        method, path = call.split()
        url = path.format(bot=(door or self.door).bot.name, **ids or {})
        label = f"{call}, {note}" if note else call
        return self.time(
            label, lambda: client.request(method, url, **options).raise_for_status(), runs=runs
        )

    def for_scripts(self):
        def call(*args, **options):
            return self.request(client, *args, **options)

        client, name = api(self.yard, self.token), self.door.bot.name
        call("GET /status", "the first request", runs=1)
        for path in ("/status", "/usage", "/usage?by=day", "/docs", "/openapi.json"):
            call(f"GET {path}")
        notes = call("GET /inbox").json()
        call("POST /inbox/clear", json={"ids": [note["id"] for note in notes[:10]]}, runs=1)
        call("POST /bots/{bot}/notify", json={"text": "Built."})
        call("POST /bots/{bot}/notify", "long", json={"text": self.text}, **self.once())
        call("POST /bots/{bot}/notify/file", files=self.file(), **self.once())
        short = script({"text": "Short."})
        call("POST /bots/{bot}/ask", json={"text": short, "wait": 55})
        repeat = self.size["answer"] // len(wide.PARAGRAPH * 10)
        long = {
            "text": self.text[:-2000] + script({"text": wide.PARAGRAPH * 10, "repeat": repeat})
        }
        asked = call("POST /bots/{bot}/ask", "long", json=long | {"wait": 55}, runs=1).json()
        assert len(asked["answer"]) > len(self.text)
        call("GET /turns/{turn}", ids=asked)
        call("DELETE /bots/{bot}/claim", runs=1)
        call("PUT /bots/{bot}/claim", json={"workspace": name}, runs=1)

    def for_terminals(self):
        def call(*args, **options):
            return self.request(client, *args, **options)

        client, chat = api(self.yard, self.token), {"chat_id": GUEST}
        sent = call("POST /bots/{bot}/reply", json=chat | {"text": "Short."}).json()
        message = chat | {"message_id": sent["message_ids"][0]}
        call("POST /bots/{bot}/edit", json=message | {"text": "Shorter."}, runs=1)
        call("POST /bots/{bot}/react", json=message | {"emoji": "👍"})
        call(
            "POST /bots/{bot}/reply",
            "long and so paced",
            json=chat | {"text": self.text},
            **self.once(),
        )
        call("POST /bots/{bot}/reply/file", data=chat, files=self.file(), **self.once())
        door = self.spare.pop()
        claims.release(COMMAND_LINE, door.bot)
        file = door.owner.send_document(self.upload.read_bytes()).raw["document"]
        call("GET /bots/{bot}/attachment", params={"file_id": file["file_id"]}, door=door)

    def for_services(self):
        def post(label, url, bodies, sign):
            def send():
                body = json.dumps(next(bodies)).encode()
                client.post(url, content=body, headers=sign(body)).raise_for_status()

            self.time(label, send, runs=3)

        client, bot = httpx.Client(base_url=self.yard.node.url, trust_env=False), self.door.bot
        self.request(client, "GET /healthz")
        self.request(client, "GET /metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"})

        def sign(body):
            signature = hmac.new(hook.secret.encode(), body, "sha256").hexdigest()
            return {"X-Hub-Signature-256": f"sha256={signature}"}

        save_hook(COMMAND_LINE, hook := Hook(bot=bot, name="ci", template="{{ payload }}"))
        events = ({"n": n, "log": self.text * 2} for n in range(3))
        post("POST /hooks/{key}", f"/hooks/{hook.key}", events, sign)
        self.door.wait_idle()

        Bot.objects.filter(pk=bot.pk).update(webhook=True)
        first = bot.inbox.earliest("pk").payload
        updates = (first | {"update_id": 10**9 + n} for n in range(3))
        secret = {webhook.SECRET_HEADER: webhook.secret_of(bot)}
        post("POST /telegram/{id}", f"/telegram/{bot.telegram_id}", updates, lambda _: secret)
        Bot.objects.filter(pk=bot.pk).update(webhook=False)
        self.door.wait_idle()

    def email(self):
        door = self.spare.pop()
        with mail.serving(mail.Smtp) as smtp:
            server = {"host": "127.0.0.1", "port": smtp.port, "security": "none"}
            mailer = Mailer(tenant=door.bot.tenant, sender="bot@example.com", **server)
            save_mailer(COMMAND_LINE, mailer, [])
            rig.time_answer(door.owner)
            (door.root / "a.bin").write_bytes(os.urandom(self.size["upload"] * 10**6))
            letter = {"to": ["ann@example.com"], "subject": "Figures", "attachments": ["a.bin"]}
            letter["body"] = "word " * (len(self.text) // 6)
            question = {"text": script({"call": "send_email", "input": letter})}
            client = api(self.yard, self.token)
            client.post(f"/bots/{door.bot.name}/ask", json=question).raise_for_status()
            request = door.owner.wait_for("To: ann@example.com")
            door.owner.press("Allow", request)
            self.time("send_email, from Allow to the turn's end", door.wait_idle)
            assert smtp.received

    def mcp_tools(self):
        def call(tool, note="", **arguments):
            return self.time(f"mcp {tool}{note}", terminal.call, tool, **arguments)

        door, chat = self.door, {"chat_id": GUEST}
        with terminals(self.yard.folder) as start:
            terminal = self.time("mcp, to its handshake", start, self.yard, self.token)
            call("connect", bot=door.bot.name)
            call("status")
            asked = door.guest.send_document(self.upload.read_bytes())
            [message] = call("wait_for_message")["messages"]
            call("download_attachment", file_id=message["attachment_file_id"])
            call("react", **chat, message_id=asked.id, emoji="👍")
            [sent] = call("reply", **chat, text="Short.")["message_ids"]
            call("edit_message", **chat, message_id=sent, text="Shorter.")
            call("reply", ", a file", **chat, files=[str(self.upload)], bot=self.spare_name())
            call("disconnect")

            copies = door.bot.inbox.filter(update_id__range=(-self.size["unread"], -1))
            copies.update(state=Incoming.State.WAITING)
            call("connect", ", with a backlog", bot=door.bot.name)
            self.time("mcp wait_for_message, the whole backlog", self.read_backlog, terminal)
            wait_until(lambda: not copies.filter(state=Incoming.State.WAITING).exists())
            terminal.call("disconnect")
        claims.connect(COMMAND_LINE, door.bot, door.workspace)

    def read_backlog(self, terminal):
        left = self.size["unread"]
        while left > 0:
            left -= len(terminal.read())

    def command(self, line, note="", *, yard=None, **variables):
        names = {"BOT": self.door.bot.name, "FILE": self.upload} | variables.pop("names", {})
        words = [names.get(word, word) for word in line.split()]
        return self.time(f"botyard {line}{note}", (yard or self.yard).run, *words, **variables)

    def script_commands(self):
        text = {"TEXT": script({"text": "Short."})}
        remote = {"URL": self.yard.node.url, "API_TOKEN": self.token}
        for note, variables in {"": {}, ", remote": remote}.items():
            self.command("notify BOT TEXT", note, names=text, **variables)
            self.command("notify BOT x --file FILE", note, **self.on_a_spare(), **variables)
            self.command("ask BOT TEXT", note, names=text, **variables)
            self.command("inbox --peek", note, **variables)

    def operator_commands(self):
        new = self.yard.doubles.telegram.add_bot()
        self.command(f"bot add new --allow {OWNER}", TELEGRAM_TOKEN=new.token)
        self.command("bot token new", TELEGRAM_TOKEN=new.token)
        told = new.user(id=GUEST + 1)
        told.say("Hello?")
        code = re.search(r"code is (\w+)", told.wait_for("pairing code").text)[1]
        self.command("pair CODE", names={"CODE": code})
        for line in (
            *("bot invite BOT", "bot receive BOT polling", "bot lock BOT", "bot unlock BOT"),
            *("release BOT", "connect BOT BOT", "workspace add another"),
            *("budget set --bot BOT --usd 5 --per day", "budget list", "budget remove --bot BOT"),
            *("token create", "token list", "token revoke 2", "usage --csv"),
            *("service install --print", "--version", "help"),
        ):
            self.command(line)
        others = bridges.all_five(self.yard.folder / "others")
        self.command("importbots PATH --dry-run", names={"PATH": others})
        self.command("doctor")

    def upkeep(self):
        write_files(self.door.root, self.size["files"])
        archive = {"FILE": self.yard.folder / "yard.tar.gz"}
        self.command("backup FILE", names=archive)
        megabytes = (self.yard.home / "botyard.sqlite3").stat().st_size / 10**6
        print(f"A database of {megabytes:,.0f} MB and {self.size['files']:,} files")
        self.command("bot remove BOT")
        self.yard.node.kill()
        self.command("rotatekey")
        empty = Yard(self.yard.folder / "restored", self.yard.doubles)
        self.command("restore FILE", yard=empty, names=archive)

    def once(self):
        return {"door": self.spare.pop(), "runs": 1}

    def spare_name(self):
        return self.spare.pop().bot.name

    def on_a_spare(self):
        return {"names": {"BOT": self.spare_name()}}

    def file(self):
        return {"file": (self.upload.name, self.upload.read_bytes())}


def measure(size):
    with rig.install(METRICS_TOKEN=METRICS_TOKEN) as yard:
        tour = Tour(yard, size)
        tour.for_scripts()
        tour.for_terminals()
        tour.for_services()
        tour.email()
        tour.mcp_tools()
        tour.script_commands()
        tour.operator_commands()
        tour.upkeep()
        return tour.times


def main():
    rig.report_at_both_sizes(measure, SIZES)
