"""Every chat command and management command, at a usual size and at ten times that or more."""

import os
import time
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from bots.models import Incoming
from sessions.models import Step, Turn
from tests.bench import rig
from tests.doubles.script import script
from tests.harness import wait_until

SIZES = {
    "usual": {"turns": 500, "inbox": 100_000, "answer": 20_000, "upload": 2, "files": 5_000},
    "large": {"turns": 5000, "inbox": 1_000_000, "answer": 200_000, "upload": 20, "files": 50_000},
}
CHAT_COMMANDS = (
    *("/status", "/history", "/session", "/context", "/export", "/resume", "/revert", "/diff"),
    *("/issues", "/logs", "/usage", "/help", "/start", "/echo hi", "/skills", "/model", "/effort"),
    *("/agent", "/verbose", "/voice", "/transcribe", "/workspace", "/cwd .", "/cmd true", "/drop"),
    *("/persona", "/autopilot", "/stop", "/kill", "/new"),
)
COMMANDS = ("status", "status --json", "bot list", "workspace list", "usage", "login")
PARAGRAPH = "Some **prose** about `code` and what it does, at a usual length of line.\n\n"


@transaction.atomic
def seed(door, size):
    session, now = door.bot.sessions.get(), timezone.now()
    times = {"started_at": now - timedelta(seconds=5), "ended_at": now}
    turns = Turn.objects.bulk_create(
        Turn(session=session, origin="chat", state="done", prompt=PARAGRAPH, **times)
        for _ in range(size["turns"])
    )
    kinds = (Step.Kind.TOOL,) * 4 + (Step.Kind.TEXT,)
    Step.objects.bulk_create(
        Step(turn=turn, key=str(n), kind=kind, text=PARAGRAPH, output=PARAGRAPH * 10)
        for turn in turns
        for n, kind in enumerate(kinds)
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %s)
            INSERT INTO {Incoming._meta.db_table}
                (bot_id, update_id, chat_id, payload, state, created_at)
            SELECT bot_id, -i, chat_id, payload, state, created_at
            FROM n, (SELECT * FROM {Incoming._meta.db_table} LIMIT 1)
            """,
            [size["inbox"]],
        )


def settle(door):
    """Until the chat's allowance of messages has refilled enough not to be what is measured."""
    wait_until(lambda: not door.bot.outbox.filter(state="pending").exists(), timeout=300)
    door.owner.room.seen |= {(m.id, len(m.edits)) for m in door.owner.messages}
    time.sleep(1)


def measure(size):
    with rig.install() as yard:
        door, times = rig.add_bot(yard), {}
        yard.start()
        rig.time_answer(door.owner)
        seed(door, size)
        times["A short answer"] = min(rig.time_answer(door.owner) for _ in range(3))

        began = time.monotonic()
        door.owner.send_document(
            os.urandom(size["upload"] * rig.MIB), caption=script({"text": "Got."})
        )
        times["An upload, to its answer"] = (door.owner.wait_for("Got.").at - began) * 1000

        for number in range(size["files"]):
            (folder := door.root / str(number // 1000)).mkdir(exist_ok=True)
            (folder / str(number)).write_text(str(number))
        for label in ("A turn with a tool, first snapshot", "A turn with a tool, later snapshot"):
            work = script({"shell": "date +%N > changed"}, {"text": "Changed."})
            times[label] = rig.time_reply(door.owner, work, "Changed.")
            wait_until(lambda: door.turns.last().files_after)

        for command in CHAT_COMMANDS:
            settle(door)
            times[command] = rig.time_reply(door.owner, command, "")
        long = script({"text": PARAGRAPH * 10, "repeat": size["answer"] // len(PARAGRAPH * 10)})
        times["A long answer, to its first message"] = rig.time_reply(
            door.guest, long, "Some prose"
        )
        for command in COMMANDS:
            began = time.monotonic()
            yard.run(*command.split())
            times[f"botyard {command}"] = (time.monotonic() - began) * 1000
        return times


def main():
    rig.report_at_both_sizes(measure, SIZES)
