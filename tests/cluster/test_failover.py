"""Nodes that join, stop and freeze."""

import signal

import psutil
import pytest
from django.db import connection, transaction

from bots.models import Bot
from botyard.core.models import Node
from tests.cluster.nodes import conflicts, host_of, id_of, start_celery_worker, wait_holding
from tests.doubles.script import script
from tests.harness import wait_until

pytestmark = pytest.mark.cluster


def test_it_spreads_bots_and_restarts_a_node_without_a_loss(new_cluster):
    yard = new_cluster(DRAIN_SECONDS=600)
    doors = quick, slow, later, _ = [yard.add_bot(shell="auto") for _ in range(4)]
    old = yard.start()
    wait_holding(old, 4)
    quick.owner.say(script({"text": "Finished on the old node.", "gate": "rolling"}))
    slow.owner.say(script({"shell": "touch started; sleep 600"}))
    quick.owner.wait_draft("Finished")
    wait_until((slow.root / "started").exists, "the command to start")

    new = start_celery_worker(yard)
    wait_holding(new, 2)
    wait_holding(old, 2)

    old.process.terminate()
    wait_holding(new, 4)
    later.ask(script({"text": "Begun on the new node."}), "Begun")
    assert host_of(yard, later) is new
    yard.doubles.anthropic.open("rolling")
    quick.owner.wait_for("Finished on the old node.")
    assert old.process.poll() is None, "it still waits for the slow turn"

    old.stop()
    assert slow.owner.wait_for("not run again").buttons == ["Continue"]
    assert quick.owner.texts.count("Finished on the old node.") == 1
    assert not conflicts(doors)
    assert new.stop() == 0
    assert not Node.objects.exists()


def freeze_in_a_transaction(node, door):
    """The node is left with the bot's row locked, which its successor needs."""
    with transaction.atomic(), connection.cursor() as cursor:
        Bot.objects.select_for_update(no_key=True).get(pk=door.bot.pk)
        door.owner.say("/status")
        wait_until(lambda: cursor.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
        node.process.send_signal(signal.SIGSTOP)


def test_it_fences_a_node_that_froze(new_cluster):
    yard = new_cluster()
    doors = working, sending = [yard.add_bot(shell="auto") for _ in range(2)]
    frozen = yard.start()
    working.owner.say(script({"shell": "echo ran >> log; sleep 600"}))
    wait_until((working.root / "log").exists, "the command to start")
    [command] = [each for each in frozen.descendants() if each.name() == "sleep"]
    flood = sending.telegram.fail("sendMessage", 429, times=None)
    sending.owner.say("/start")
    sending.telegram.wait_call("sendMessage")
    first_id = id_of(frozen)
    freeze_in_a_transaction(frozen, working)
    flood.clear()

    other = yard.start()
    working.owner.wait_for("not run again")
    assert not command.is_running() or command.status() == psutil.STATUS_ZOMBIE
    sending.owner.wait_for("Claude Agent")
    wait_holding(other, 2)
    for door in doors:
        door.ask("/help", "/stop")
        door.telegram.wait_polling()
    displaced = conflicts(doors)

    frozen.process.send_signal(signal.SIGCONT)
    wait_until(lambda: id_of(frozen) not in (None, first_id), "the node to rejoin")
    wait_holding(frozen, 1)
    for door in doors:
        door.ask("/help", "/stop")
    assert conflicts(doors) == displaced
    assert sending.owner.texts.count(sending.owner.texts[0]) == 1
    assert (working.root / "log").read_text() == "ran\n"
