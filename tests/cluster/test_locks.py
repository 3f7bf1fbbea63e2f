"""Pairs of transactions that meet on PostgreSQL, each forced into its worst order."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection, transaction

from access.actions import allowlist, pairing
from access.audit import COMMAND_LINE
from bots import inbox, outbox
from bots.actions import bots
from bots.models import Bot, Outgoing
from botyard.core.locks import lock_row
from sessions.models import Errand, Session, Step, Turn
from sessions.runtime import store
from tests.harness import OWNER, wait_until

pytestmark = pytest.mark.cluster

_ids = itertools.count(1)


@pytest.fixture
def yard(new_cluster):
    return new_cluster()


@pytest.fixture
def turn(door):
    with transaction.atomic():
        receive(door, "work")
    door.turns.update(state=Turn.State.RUNNING)
    return door.turns.get()


def receive(door, text):
    """As a poll stores it."""
    lock_row(Bot, door.bot.pk)
    number, who = next(_ids), {"id": OWNER, "first_name": "Owner"}
    message = {"message_id": number, "date": int(time.time()), "text": text}
    message |= {"from": who | {"is_bot": False}, "chat": who | {"type": "private"}}
    inbox.accept(inbox.load(door.bot.pk), [{"update_id": number, "message": message}])


@contextmanager
def meeting(yard):
    """A transaction, and a way to run a rival one until it ends or waits for this one."""
    rivals = []

    def run(work):
        with yard.attached(), transaction.atomic():
            work()

    def meet(work):
        rivals.append(rival := pool.submit(run, work))
        waiting = "SELECT FROM pg_locks WHERE NOT granted"
        with connection.cursor() as cursor:
            wait_until(lambda: rival.done() or cursor.execute(waiting).rowcount)

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        yield meet
    for rival in rivals:
        rival.result()


def test_it_removes_a_bot_while_a_message_arrives(yard, door):
    with meeting(yard) as meet:
        receive(door, "work")
        meet(lambda: bots.remove_bot(COMMAND_LINE, Bot.objects.get()))
    assert not Bot.objects.exists()
    assert Turn.objects.get().state == Turn.State.DROPPED


def test_it_removes_a_bot_while_its_agent_answers(yard, door, turn):
    with meeting(yard) as meet:
        lock_row(Session, turn.session_id)
        store.end(turn, Turn.State.FAILED, "It went wrong.")
        meet(lambda: bots.remove_bot(COMMAND_LINE, Bot.objects.get()))
    assert not (Bot.objects.exists() or Outgoing.objects.exists())


@pytest.mark.parametrize("extras", [{}, {"summary": "remember"}], ids=["autopilot", "notes"])
def test_it_stops_a_turn_whose_end_changes_the_chat(yard, door, turn, extras):
    def end():
        lock_row(Session, turn.session_id)
        store.end(turn, Turn.State.DONE, "", [{"key": "1", "kind": Step.Kind.TEXT, "text": "So."}])

    turn.extras = extras
    door.bot.chats.update(nudges=5)
    with meeting(yard) as meet:
        receive(door, "/verbose quiet")
        meet(end)
        receive(door, "/stop")
    assert door.bot.chats.get().nudges == 0
    assert list(door.turns.values_list("state", flat=True)) == [Turn.State.DONE]


def test_it_stops_a_command_that_no_node_has_taken_yet(door):
    with transaction.atomic():
        receive(door, "/cmd make")
        receive(door, "/stop")
    assert door.bot.outbox.latest("pk").params["text"] == "Stopped."
    assert not Errand.objects.filter(name="cmd").exists()


def test_it_revokes_a_person_while_their_board_is_edited(yard, door, turn):
    to, entry = door.bot.chats.get().address, door.bot.policy.allowlist.get(role="owner")
    outbox.say(door.bot.pk, to, "One step.", key="board", preview=True)
    with meeting(yard) as meet:
        lock_row(Session, turn.session_id)
        meet(lambda: allowlist.revoke(COMMAND_LINE, entry))
        outbox.say(door.bot.pk, to, "Two steps.", key="board", preview=True)
    assert not door.bot.outbox.filter(chat_id=OWNER).exists()


def test_it_changes_the_dm_mode_while_a_code_is_approved(yard, door):
    policy = door.bot.policy
    pairing.request(policy, 77, "Stranger", "")
    policy.pairings.update(replies=1)
    code = policy.pairings.get().code
    with meeting(yard) as meet:
        lock_row(Bot, door.bot.pk)
        meet(lambda: allowlist.set_dm_mode(COMMAND_LINE, policy, "allowlist"))
        receive(door, f"/pair {code}")
    assert policy.allowlist.filter(person__telegram_id=77).exists()
